import pytest

from analytics.diagnosis.causes import CauseKind, cause_of, is_machine_fault, names_sticky_error
from tests.analytics.diagnosis.recordings import recorded_cases, recorded_files

GTEST = """Running main() from ./googletest/src/gtest_main.cc
Note: Google Test filter = {test}
[==========] Running 1 test from 1 test suite.
[----------] Global test environment set-up.
[ RUN      ] {test}
{message}
[  FAILED  ] {test} (3 ms)
[  PASSED  ] 0 tests.
[  FAILED  ] 1 test, listed below:
[  FAILED  ] {test}

 1 FAILED TEST
"""
EQUALITY = "/src/{}_test.cc:{}: Failure\nExpected equality of these values:\n  error_count()\n    Which is: {}\n  0\n"


def console(message, test="Gemm.Half"):
    return GTEST.format(test=test, message=message)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (console(EQUALITY.format("gemm", 10, 3)), console(EQUALITY.format("conv", 77, 41), "Conv.Fail")),
        (console(EQUALITY.format("gemm", 10, 3)), EQUALITY.format("gemm", 10, 3).replace(": Failure", "")),
        ("CUDA error at /a/b.cu:12: out of memory (0x7ffe12)", "CUDA error at C:\\c.cu:3: out of memory (0x55aa)"),
        (console("Gemm.Half lost its device"), console("Conv.Full lost its device", "Conv.Full")),
        ("\x1b[31merror: rank 3 is off by -1.5e-07\x1b[0m\r\n", "error: rank 12 is off by 0.25\n"),
        ("", console("")),
    ],
)
def test_what_varies_is_seen_through(one, other):
    assert cause_of(one).key == cause_of(other).key


OPEN_MPI_ENDING = """-------------------------------------------------------
Primary job  terminated normally, but 1 process returned
a non-zero exit code. Per user-direction, the job has been aborted.
-------------------------------------------------------
mpirun detected that one or more processes exited with non-zero status, thus causing
the job to be terminated. The first process to do so was:

  Process name: [[4021,1],3]
  Exit code:    1
"""
MPICH_ENDING = """===================================================================================
=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES
=   PID 811 RUNNING AT gpu7
=   EXIT CODE: 1
=   CLEANING UP REMAINING PROCESSES
=   YOU CAN IGNORE THE BELOW CLEANUP MESSAGES
"""


@pytest.mark.parametrize("ending", [OPEN_MPI_ENDING, MPICH_ENDING])
def test_neither_a_warning_nor_an_mpi_launchers_ending_is_the_cause(ending):
    warning = "WARNING: There was an error initializing an OpenFabrics device.\n"
    assert cause_of(f"{warning}halo 3 differs from its owner\n{ending}").headline == "halo 3 differs from its owner"


def test_a_rank_that_is_killed_has_its_signal_for_a_cause():
    backtrace = "[gpu7:811] [ 7] /ci/solver(error_out+0x1ac)[0x23a034c]\n[gpu7:811] *** End of error message ***\n"
    signal = "mpirun noticed that process rank 2 with PID 811 on node gpu7 exited on signal 6 (Aborted)."
    assert cause_of(f"{backtrace}{signal}\n3 total processes killed\n").headline == signal


def test_different_faults_differ():
    texts = [
        console(EQUALITY.format("gemm", 10, 3)),
        console(EQUALITY.format("gemm", 10, 3).replace("error_count", "rows")),
        console("a.cc:1: Failure\nValue of: ready()\n  Actual: false\nExpected: true"),
        console("a.cc:1: Failure\nFailed\nno device"),
        console("a.cc:1: Failure\nFailed\nwrong shape"),
        "CUDA error: out of memory",
        "CUDA error: an illegal memory access was encountered",
    ]
    keys = {cause_of(text).key for text in texts}
    assert len(keys) == len(texts)
    assert all(key and -(2**63) <= key < 2**63 for key in keys)


@pytest.mark.parametrize(
    ("text", "headline"),
    [
        (console(EQUALITY.format("gemm", 10, 3)), "Expected equality of these values: error_count() vs 0"),
        (console("a.cc:1: Failure\nValue of: ok\nCUDA error: no device"), "CUDA error: no device"),
        ("terminate called after throwing an instance of 'E'\n  what():  bad shape\n", "what(): bad shape"),
        ("SEGFAULT\nfreeing\n[This part of the test output was removed since it is long.]", "SEGFAULT: freeing"),
        (
            console("a.cc:1: Failure\nValue of: ok\n  Actual: false (why)\nExpected: true"),
            "Value of: ok; Actual: false (why)",
        ),
        ("a.cc:1\nExpected: f() throws.\n  Actual: it does not.", "Expected: f() throws. Actual: it does not."),
        ("a.cc:1\nOff by 2, where\na is 1,\nb is 3, and\nc is 1.\nbye", "Off by 2, where a is 1, b is 3, and c is 1."),
        ("error: " + "word " * 100, "error:" + " word" * 38 + "…"),
        ("İİİ starting\nstep 1\nmismatch in forces\n", "mismatch in forces"),
    ],
)
def test_the_headline_is_the_telling_line(text, headline):
    assert cause_of(text).headline == headline


def compared(code, success="cudaSuccess", message=""):
    values = f"  status\n    Which is: {code}\n  {success}\n    Which is: 0"
    return f"/src/gemm.cu:8: Failure\nExpected equality of these values:\n{values}\n{message}"


def thrown(what):
    return f'unknown file: Failure\nC++ exception with description "{what}" thrown in the test body.'


def pytest_failure(source, message):
    return f"def test_gemm():\n{source}\nE       {message}\n\ntest_gemm.py:9: AssertionError"


NEAR = "/src/sum.cu:3: Failure\nThe difference between a and b is 0.5, which exceeds 0.1, where\na evaluates to 1.5."
WORDINGS = {
    CauseKind.OUT_OF_MEMORY: [
        compared(2),
        compared(2, "hipSuccess"),
        compared(3, "CUBLAS_STATUS_SUCCESS"),
        thrown("std::bad_alloc: out_of_memory: RMM failure at: pool.hpp:9: Maximum pool size exceeded"),
        "F0102 blob.cc:4] Check failed: error == cudaSuccess (2 vs. 0)",
        "cuMemAlloc gave CUDA_ERROR_OUT_OF_MEMORY",
        "ResourceExhaustedError: \n\nOut of memory error on GPU 0. Cannot allocate 2GB memory on GPU 0",
        "cudaMalloc: out of memory\n/src/a.cc:1: Failure\nValue of: made\n  Actual: false\nExpected: true",
        "a.cc:3: FAILED:\ndue to unexpected exception with message:\n  std::bad_alloc",
        "NCCL WARN Cuda failure 2 'out of memory'",
    ],
    CauseKind.ILLEGAL_ACCESS: [
        compared(700, "CUDA_SUCCESS"),
        compared(716),
        "a.cu:3: FAILED:\n  REQUIRE( err == cudaSuccess )\nwith expansion:\n  700 == 0",
        "CUDA error 719 at gemm.cu:4",
        "OSError: (External) CUDA error(700), an illegal memory access was encountered.",
        "HIP failure: hipErrorIllegalAddress",
        "Memory access fault by GPU node-2 (Agent handle: 0x1b) on address (nil).",
        thrown("std::bad_alloc: cudaErrorIllegalAddress"),
        "GPUassert: misaligned address\n" + "step\n" * 30 + NEAR,
    ],
    CauseKind.DEVICE_ASSERT: [
        compared(710),
        pytest_failure(">       x.item()", "RuntimeError: HIP error: device-side assert triggered"),
        "/src/k.hip:4: void k(): Device-side assertion `i < n' failed.",
        "Error: gather.cu.h:67 Assertion `i < n` failed.\nOSError: CUDA error(719), unspecified launch failure.",
    ],
    CauseKind.NO_DEVICE: [
        compared(100),
        compared(35),
        thrown("std::bad_alloc: cudaErrorNoDevice: no CUDA-capable device is detected"),
        "RuntimeError: No HIP GPUs are available",
        "cudaGetDeviceCount failed: initialization error",
    ],
    CauseKind.COMMUNICATION: [
        compared(2, "ncclSuccess"),
        "[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=1) ran for 600 milliseconds",
        "*** An error occurred in MPI_Allreduce\n*** on communicator MPI_COMM_WORLD",
        "Abort(15): Fatal error in internal_Init: Other MPI error",
    ],
    CauseKind.SANITIZER: [
        "==12==ERROR: AddressSanitizer: heap-use-after-free on address 0x60",
        "WARNING: ThreadSanitizer: data race (pid=3)",
        "/src/a.cc:4:9: runtime error: load of misaligned address 0x01 for type 'int'",
        "========= Invalid __global__ read of size 4 bytes\n" + compared(719),
        "========= Error: Race reported between Write access at k()+0x10",
        "==7== Invalid read of size 8\n==7==    at 0x10: main (a.cc:3)",
        "==7== 1,024 bytes in 1 blocks are definitely lost in loss record 1 of 1",
    ],
    CauseKind.MISMATCH: [
        NEAR,
        "a.cc:1: Failure\nExpected equality of these values:\n  sum\n    Which is: 1.0000002\n  1.0f\n    Which is: 1",
        "a.cc:1: Failure\nExpected: (error) <= (epsilon), actual: 2.5e-07 vs 1e-08",
        "    raise AssertionError(msg)\nAssertionError: \nNot equal to tolerance rtol=1e-05, atol=0",
        pytest_failure(">       check(x)", "AssertionError: Tensor-likes are not close!"),
        pytest_failure(">       assert x == approx(2)", "assert 2.1 == 2 ± 2.0e-06"),
        "AssertionError: Gradient Check On CUDAPlace(0) variable X max gradient diff 0.2 over limit 0.005",
    ],
    CauseKind.HANG: [
        "Timeout\nwaiting for rank 1",
        "Timeout while running Ring.Sum\nstep 3",
        "Failed: Timeout >60.0s",
        compared(702),
    ],
    CauseKind.OTHER: [
        compared(1),
        console(EQUALITY.format("gemm", 10, 3), "Pool.ThrowsOutOfMemoryError"),
        "a.cc:1\nExpected equality of these values:\n  status\n    Which is: 0\n  cudaErrorIllegalAddress",
        "a.cc:1\nExpected: grow() throws an exception of type rmm::out_of_memory.\n  Actual: it throws nothing.",
        pytest_failure('        """Not an illegal memory access."""\n>       f()', "KeyError: 'x'"),
        "cuInit: CUDA_ERROR_NO_DEVICE, using the CPU\n" + "step\n" * 30 + "ValueError: bad shape",
        "UserWarning: out of memory, retrying\nValueError: bad shape",
        'ERROR: test_out_of_memory (T)\n  File "t.py", line 3, in test_out_of_memory\nValueError: bad shape',
        "timeout = 5\n\ndef test_out_of_memory(timeout):\nE       KeyError: 'x'",
        "/src/bad_alloc_test.cc:3: Failure\nValue of: ok",
        "Illegal instruction (core dumped)",
        "error: Connection timed out",
    ],
}


@pytest.mark.parametrize(("kind", "text"), [(kind, text) for kind, texts in WORDINGS.items() for text in texts])
def test_the_kind_of_a_cause(kind, text):
    assert cause_of(text).kind == kind


def test_status_codes_are_causes_of_their_own_wherever_they_are_met():
    codes = (1, 2, 9, 100, 700, 710, 912, 913)
    assert len({cause_of(compared(code)).key for code in codes}) == len(codes)
    elsewhere = compared(700, message="an illegal memory access was encountered").replace("status", "cudaFree(x)")
    assert cause_of(elsewhere) == cause_of(compared(700))


@pytest.mark.parametrize(
    ("text", "headline"),
    [
        (compared(100, "hipSuccess"), "HIP error 100: no ROCm-capable device is detected"),
        (compared(1), "CUDA error 1: invalid argument (status vs cudaSuccess)"),
        ("a.cc:1: Failure\nValue of: ok\n  Actual: false\nExpected: true\nout of memory", "out of memory"),
        (
            thrown("void Call(T) [with T = int] " * 12 + "CUDA failure 2: out of memory ; GPU=0"),
            '…Call(T) [with T = int] void Call(T) [with T = int] CUDA failure 2: out of memory ; GPU=0" thrown in'
            " the test body.",
        ),
        (WORDINGS[CauseKind.MISMATCH][3], "AssertionError: Not equal to tolerance rtol=1e-05, atol=0"),
        (pytest_failure(">       assert rows(x) == 3", "assert 2 == 3"), "assert 2 == 3"),
        ("Timeout while running Ring.Sum\nstep 3", "Timeout while running Ring.Sum"),
        ("Timeout\nerror: rank 1 is silent\nwaiting", "error: rank 1 is silent"),
    ],
)
def test_the_headline_shows_the_fault(text, headline):
    assert cause_of(text).headline == headline


def test_a_recorded_assert_shows_its_condition_and_shares_its_victims_cause():
    whole_log = cause_of(recorded_files()["gpu/08-kernels.log"].decode())
    assert whole_log.headline == "CUDA error 710: device-side assert triggered; Assertion `index < size` failed."
    _, _, outputs = recorded_cases("gpu/08-kernels.xml")
    assert {cause_of(output).key for output in outputs if output} == {whole_log.key}


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("gpu/12-ctest.log", CauseKind.OUT_OF_MEMORY),
        ("gpu/no-device-kernels.log", CauseKind.NO_DEVICE),
        ("imaging/single/sanitizer.log", CauseKind.SANITIZER),
        ("imaging/single/last-case.log", CauseKind.ILLEGAL_ACCESS),
        ("imaging/filters/36.log", CauseKind.MISMATCH),
    ],
)
def test_the_kind_of_a_recorded_failure(path, kind):
    assert cause_of(recorded_files()[path].decode()).kind == kind


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("RuntimeError: CUDA error: out of memory", -965232006332155104),
        ("a.cc:1: Failure\nValue of: ready()\n  Actual: false\nExpected: true", -4874725544241527378),
        ("Timeout\nwaiting for rank 1", 3537117737947956402),
        ("WARNING: ThreadSanitizer: data race (pid=3)", 5219745243166918294),
    ],
)
def test_stored_keys_stay_as_they_are(text, key):
    assert cause_of(text).key == key


def test_only_errors_that_outlive_their_call_are_sticky():
    for code in (700, 702, 710, 714, 715, 716, 717, 718, 719, 721):
        assert names_sticky_error(compared(code))
    assert all(map(names_sticky_error, WORDINGS[CauseKind.DEVICE_ASSERT]))
    for kind in (CauseKind.OUT_OF_MEMORY, CauseKind.NO_DEVICE, CauseKind.COMMUNICATION, CauseKind.OTHER):
        assert not any(map(names_sticky_error, WORDINGS[kind]))
    assert not names_sticky_error(compared(701))
    assert not names_sticky_error("/src/a.cc:4:9: runtime error: load of misaligned address 0x01")


def test_a_machine_is_blamed_only_for_what_no_change_can_cause():
    for text in (compared(100), compared(214), "Failed to initialize NVML: Driver/library version mismatch"):
        assert is_machine_fault(text)
    assert is_machine_fault("OSError: [Errno 28] No space left on device")
    for text in (compared(2), compared(700), compared(101), "error while loading shared libraries: libx.so"):
        assert not is_machine_fault(text)
    assert not is_machine_fault("no CUDA-capable device is detected, using the CPU\n" + NEAR)
