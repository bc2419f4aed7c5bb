"""Muted cases, cascades and trials inside a process, with real ctest and gtest and a served instance."""

from functools import partial

import pytest

from tests.lanewatch_client.tools import write_tests

CTEST = ("ctest", "--", "--test-dir", "build")
AFTER_FIRST = ["Ring.Second", "Ring.Third", "tile 16", "tile 32"]


@pytest.fixture
def entry(job, cases):
    """Runs a build in which one entry holds all the cases."""
    script = f"add_test(all {cases} --gtest_filter=* --gtest_output=xml:own.xml)\nadd_test(other true)"
    write_tests(job.folder / "build", script)
    assert job(*CTEST).code == 0
    job.retire()
    return partial(job, *CTEST)


@pytest.fixture
def binary(job, cases, all_passed):
    job.begin_with(all_passed)
    return partial(job, "gtest", "--", cases)


@pytest.fixture(params=["entry", "binary"])
def run(request):
    return request.getfixturevalue(request.param)


def test_cases_are_results_and_can_be_skipped_and_tried(job, entry):
    assert job.last_run["counts"] == {"passed": 8, "disabled": 1}
    job.quarantine("Ring.First", "Sizes/Tile.Even/1")
    ended = entry(FAIL="Ring.First")
    assert (ended.code, "Skipping 2 quarantined cases in all" in ended.said) == (0, True)
    assert (job.results["Ring.First"], job.last_run["counts"]) == ("disabled", {"passed": 6, "disabled": 3})

    assert job("trial", "--repeats", 2, *CTEST, CRASH="tile 32").code == 0
    disabled = "Gemm.DISABLED_Fp8"  # is tried too, if the lane was analysed before it was retired
    assert sorted(name for name in job.ran if name != disabled) == ["Ring.First", "Ring.First", "tile 32"]
    assert (job.results["Ring.First"], job.results["Sizes/Tile.Even/1"]) == ("passed", "crashed")


def test_a_muted_case_excuses_its_entry_and_nothing_else(job, entry):
    job.quarantine("Ring.First", mode="mute")
    assert (entry("--output-junit", job.folder / "junit.xml", FAIL="Ring.First").code, job.verdict) == (0, "passed")
    assert 'name="First"' in (job.folder / "build/own.xml").read_text()  # the second run has overwritten neither
    assert 'name="other"' in (job.folder / "junit.xml").read_text()
    assert (entry(CRASH="Ring.First").code, job.verdict, job.results["Ring.Third"]) == (0, "passed", "passed")
    assert "new: Ring.Third in all (failed)" in entry(CRASH="Ring.First", FAIL="Ring.Third").said
    for env in [
        {"FAIL": "Ring.First", "EXIT": "1"},
        {"FAIL": "Ring.First", "EXIT": "23"},
        {"FAIL": "Ring.First,tear-down"},
        {"CRASH": "Ring.First", "EXIT": "1"},
    ]:
        assert (entry(**env).code != 0, job.verdict) == (True, "failed"), env


def test_victims_run_again_and_only_a_muted_culprit_passes(job, run):
    ended = run(TRIP="Ring.First")
    assert (ended.code != 0, job.verdict) == (True, "failed")
    assert " (failed, device assert) took 4 down with it" in ended.said
    assert "Ring.Second" not in ended.said
    assert job.ran[-8:] == AFTER_FIRST * 2
    assert job.last_run["counts"] == {"passed": job.last_run["counts"]["passed"], "failed": 1, "disabled": 1}
    [result] = job.api.list(f"runs/{job.last_run['id']}/results/", outcome="failed")
    assert "index < size" in result["output"]

    job.quarantine("Ring.First", mode="mute")
    assert (run(TRIP="Ring.First").code, job.verdict) == (0, "passed")
    ended = run(TRIP="Ring.First", FAIL="Ring.Third")
    assert (ended.code != 0, job.verdict, job.ran.count("Ring.Third")) == (True, "failed", 2)
    assert "new: Ring.Third" in ended.said


def test_a_rerun_that_cascades_goes_on(job, run):
    job.quarantine("Ring.First", "Ring.Third", mode="mute")
    assert (run(TRIP="Ring.First,Ring.Third").code, job.verdict) == (0, "passed")
    assert [name for name, outcome in job.results.items() if outcome == "failed"] == ["Ring.First", "Ring.Third"]


def test_a_culprit_that_passed_is_known_by_its_kernels_message(job, run):
    ended = run(TRIP_UNSEEN="Ring.First")
    assert (ended.code != 0, job.verdict) == (True, "failed")
    assert "(passed, device assert) took 4 down with it" in ended.said
    job.quarantine("Ring.First", mode="mute")
    assert (run(TRIP_UNSEEN="Ring.First").code, job.verdict) == (0, "passed")


def test_a_suspect_is_called_one_and_blocks_until_it_is_muted(job, run):
    ended = run(LEAVE_FAULT="Ring.First")
    assert (ended.code != 0, job.verdict) == (True, "failed")
    assert "only a suspect" in ended.said
    assert "CUDA_LAUNCH_BLOCKING=1" in ended.said
    [suspect] = job.judged["failures"]
    job.quarantine(suspect["test"], "Ring.First", mode="mute")
    assert (run(LEAVE_FAULT="Ring.First").code, job.verdict) == (0, "passed")


def test_an_entry_that_picks_one_case_keeps_its_own_name(job, cases):
    write_tests(job.folder / "build", f"add_test(ring_1 {cases} --gtest_filter=Ring.First)")
    assert (job(*CTEST).code, job.results) == (0, {"ring_1": "passed"})


def test_a_case_that_exits_with_0_hides_no_earlier_failure(job, entry):
    assert (entry(FAIL="Gemm.Fp16", QUIT="Ring.First").code != 0, job.verdict) == (True, "failed")
    job.quarantine("Gemm.Fp16", mode="mute")
    assert (entry(FAIL="Gemm.Fp16", QUIT="Ring.First").code, job.verdict) == (0, "passed")


def test_a_muted_failure_that_fails_fast_passes_only_if_no_case_was_left(job, entry):
    job.quarantine("Ring.First", "Sizes/Tile.Even/1", mode="mute")
    assert (entry(FAIL="Ring.First", GTEST_FAIL_FAST="1").code, job.verdict) == (8, "incomplete")
    assert (entry(FAIL="tile 32", GTEST_FAIL_FAST="1").code, job.verdict) == (0, "passed")
