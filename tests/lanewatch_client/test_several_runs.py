import gzip
import re
from datetime import timedelta

import pytest

from lanewatch_client.console import ClientError
from lanewatch_client.one_run import refuse_several_runs
from tests.api import FIRST_DAY
from tests.ingest.importers.histories import console, night, write
from tests.reports import ctest_xml, gtest_xml

ALL = {f"test_{number}": "passed" for number in range(10)}


def ctest_at(results, **later):
    return ctest_xml(results, FIRST_DAY + timedelta(**later))


def gtest_at(suite, **later):
    return gtest_xml({f"{suite}.Works": "passed"}, f"{FIRST_DAY + timedelta(**later):%Y-%m-%dT%H:%M:%S}")


def lasting(report, seconds):
    return re.sub(rb' time="[^"]*"', b"", report).replace(b"<testsuites ", b'<testsuites time="%d" ' % seconds)


SEVERAL_RUNS = {
    "two nights": {"a.xml": night(0, ALL), "b.xml.gz": gzip.compress(night(1, ALL | {"new": "failed"}))},
    "dated folders of logs": {"2024-03-01/ctest.log": console(), "2024-03-02/ctest.log": console()},
    "many logs with no date": {f"{number}.log": console() for number in range(20)},
    "a morning's commits": {f"{n}/{suite}.xml": gtest_at(suite, minutes=9 * n) for n in range(12) for suite in "AB"},
    "long logs": {f"{day}/job.log": b"Building\n" * 9000 + console() for day in ("2024-03-01", "2024-03-02")},
    "runs of ctest in a row": {f"{n:x}abcdef/Test.xml": ctest_at(ALL, seconds=n) for n in range(12)},
}
ONE_RUN = {
    "shards": {f"{n}.xml": ctest_at({f"test_{n}": "passed"}, hours=n) for n in range(30)},
    "a long job's binaries": {f"{n}.xml": gtest_at(f"Suite{n}", hours=n) for n in range(30)},
    "reruns of a failure": {f"{n}.xml": ctest_at({"test_1": "failed"} if n else ALL, hours=2 * n) for n in range(12)},
    "whole retries": {f"{n}.xml": ctest_at(ALL, hours=2 * n) for n in range(3)},
    "ranks": {f"{rank}.xml": gtest_at("Allreduce", seconds=rank) for rank in range(64)},
    "builds of one binary": {f"{build}.xml": gtest_at("Simd", minutes=9 * n) for n, build in enumerate("ghijklmnopqr")},
    "packages with the same checks": {f"{package}/Test.xml": ctest_at(ALL) for package in "ghijklmnopqr"},
    "one binary for many inputs": {f"model_{n}.xml": lasting(gtest_at("Model", minutes=5 * n), 290) for n in range(20)},
    "a long job that retries a binary": {f"{n}.xml": gtest_at(f"Suite{n % 20}", hours=n) for n in range(21)},
    "a long binary and its retry": {f"{n}.xml": lasting(gtest_at("Soak", hours=14 * n), 50_000) for n in range(2)},
    "one run in two formats": {"Test.xml": night(0), "2024-03-01.log": console(), "bad.gz": b"\x1f\x8bxx"},
}


@pytest.mark.parametrize("files", SEVERAL_RUNS.values(), ids=SEVERAL_RUNS)
def test_several_runs_are_refused(tmp_path, files):
    write(tmp_path, files)
    with pytest.raises(ClientError, match="lanewatch import"):
        refuse_several_runs([tmp_path / name for name in files])


@pytest.mark.parametrize("files", ONE_RUN.values(), ids=ONE_RUN)
def test_one_run_goes_through(tmp_path, files):
    write(tmp_path, files)
    assert refuse_several_runs([tmp_path / name for name in files]) is None
