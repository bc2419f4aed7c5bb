from datetime import UTC, datetime

import pytest

from ingest.importers.ci.lanes import assign_lanes
from ingest.importers.ci.records import Ending, Job
from ingest.importers.ci.selection import Selection

NOW = datetime.now(UTC)


def assigned(names, group="", jobs=(), lanes=()):
    usual = {"run": "1", "attempt": 1, "ending": Ending.PASSED, "started": NOW, "ended": NOW, "url": ""}
    selection = Selection(workflows=(), jobs=jobs, lanes=lanes, branch="", since=None, until=NOW)
    return list(assign_lanes([Job(id=0, name=name, group=group, **usual) for name in names], selection).values())


@pytest.mark.parametrize(
    ("spelling", "numbers", "lane"),
    [
        ("test {}/3", (1, 2, 3), "test"),
        ("test (gcc, {})", (1, 2), "test (gcc)"),
        ("test ({})", (0, 1, 2), "test"),
        ("cuda12 shard {} of 2", (1, 2), "cuda12"),
        ("unit-shard{}", (0, 1), "unit"),
        (
            "linux-py3.10 / test (default, {}, 3, linux.2xlarge)",
            (1, 2, 3),
            "linux-py3.10 / test (default, linux.2xlarge)",
        ),
        ("test: [arm, {}]", (1, 2), "test: [arm]"),
        ("test {}/1", (1,), "test"),
    ],
)
def test_shards_are_one_lane(spelling, numbers, lane):
    expected = [(lane, f"{number}/{len(numbers)}", True) for number in numbers]
    assert assigned(map(spelling.format, numbers)) == expected


@pytest.mark.parametrize(
    "names",
    [
        ["test (gcc, 12)", "test (gcc, 13)"],
        ["test (mpi, 0)", "test (mpi, 1)"],
        ["ranks (1)", "ranks (2)", "ranks (4)"],
        ["c++17/20", "gcc 11/12"],
        ["hdf5 1.1", "hdf5 1.2", "-O1", "-O2", "sycl1", "sycl2"],
        ["test (1)"],
    ],
)
def test_other_numbers_keep_lanes_apart(names):
    assert assigned(names) == [(name, "", True) for name in names]


def test_each_leg_of_a_matrix_has_its_own_shards():
    names = [f"test (cuda {major}, {shard}/2)" for major in (11, 12) for shard in (1, 2)]
    assert [one.lane for one in assigned(names, "ci")] == ["ci test (cuda 11)"] * 2 + ["ci test (cuda 12)"] * 2


def test_patterns_choose_jobs_and_name_lanes():
    names = ["test: [cuda, 1]", "test: [cuda, 2]", "test: [arm]", "lint"]
    found = assigned(names, "ci", jobs=("TEST*",), lanes=(("test: [cuda]", "cuda12"), ("ci/test*", "arm")))
    assert found == [("cuda12", "1/2", True), ("cuda12", "2/2", True), ("arm", "", True), ("ci lint", "", False)]


def test_numbered_jobs_in_lanes_of_their_own_are_no_shards():
    found = assigned(["gpus (1)", "gpus (2)"], lanes=(("gpus (1)", "one-gpu"), ("gpus (2)", "two-gpus")))
    assert found == [("one-gpu", "", True), ("two-gpus", "", True)]
