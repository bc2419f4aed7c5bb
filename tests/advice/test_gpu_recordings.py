"""Real GPU runs, uploaded as they were written, give the right advice and no other. Their README has the truth."""

import pytest

from tests.analytics.diagnosis.recordings import recorded_files

RUNS = range(1, 41)


@pytest.fixture
def replay(api, burst):
    """Uploads forty runs. Each pattern names a file of the run, with {:02} for its number."""

    def replaying(*patterns):
        with burst():
            for number in RUNS:
                for pattern in patterns:
                    api.run(number, recorded_files()[pattern.format(number)], lane="h100")

    return replaying


def findings(api):
    return {(one["test"], one["kind"]): one for one in api.list("findings/")}


def advice(api):
    return {(one["test"], one["action"]): one for one in api.list("recommendations/")}


@pytest.mark.parametrize("files", [["xml"], ["log"], ["xml", "log"]], ids="+".join)
def test_one_case_is_flaky_and_takes_21_down_with_it(api, replay, files):
    replay(*(f"gpu/{{:02}}-kernels.{ending}" for ending in files))
    [(key, finding)] = findings(api).items()
    assert key == ("Gather.RandomIndex", "flaky")
    assert (finding["failures"], finding["victims"], finding["cause_kind"]) == (11, 21, "device assert")
    assert list(advice(api)) == [("Gather.RandomIndex", "disable")]
    runs = api.list("runs/")
    assert not any(run["outage"] for run in runs)

    red = next(run for run in runs if run["counts"].get("failed"))
    [failure] = api.get(f"runs/{red['id']}/verdict.json")["failures"]
    assert (failure["test"], len(failure["victims"])) == ("Gather.RandomIndex", 21)


@pytest.mark.parametrize("ending", ["xml", "log"])
def test_a_run_with_no_device_is_an_outage(api, replay, ending):
    replay(f"gpu/{{:02}}-kernels.{ending}")
    run_id = api.run(41, recorded_files()[f"gpu/no-device-kernels.{ending}"], lane="h100", wait=1)["run_id"]
    assert api.get(f"runs/{run_id}/")["outage"]
    assert list(findings(api)) == [("Gather.RandomIndex", "flaky")]


@pytest.mark.parametrize("files", [["Test.xml"], ["ctest.log"], ["Test.xml", "ctest.log"]], ids="+".join)
def test_two_tests_collide_and_one_case_of_an_entry_is_flaky(api, replay, files):
    replay(*(f"gpu/{{:02}}-{name}" for name in files))
    pair = {"workspace_Conv3d", "workspace_Attention"}
    assert set(findings(api)) == {("Sum.IsRepeatable", "flaky"), *((test, "collision") for test in pair)}
    assert findings(api)["Sum.IsRepeatable", "flaky"]["failures"] == 4
    assert {test for test, action in advice(api) if action == "serialize"} == pair
    assert {test for test, action in advice(api) if action != "serialize"} <= {"Sum.IsRepeatable"}
    assert "23 of 27" in advice(api)["workspace_Conv3d", "serialize"]["reason"]
    assert [problem["tests"] for problem in api.list("problems/", kind="collision")] == [2]


def test_a_known_collision_is_not_marked_new(api, replay):
    replay("gpu/{:02}-Test.xml")
    run_id = api.run(41, recorded_files()["gpu/27-Test.xml"], lane="h100", pr="7", wait=1)["run_id"]
    assert [one["mark"] for one in api.get(f"runs/{run_id}/verdict.json")["failures"]] == ["known collision"]


def test_another_project_has_three_tests_of_which_any_two_collide(api, replay):
    replay("imaging/trio/{:02}.xml")
    volumes = {"volume_Stitch", "volume_Denoise", "volume_Upscale"}
    flakes = {"Jpeg.Progressive", "Png.Interlaced", "tile_Seek", "tile_Fetch"}
    assert {test for test, action in advice(api) if action == "serialize"} == volumes
    assert {test for test, action in advice(api) if action != "serialize"} <= flakes
    assert {test for test, kind in findings(api) if kind == "flaky"} == flakes - {"tile_Fetch"}  # which failed once


def test_another_project_has_a_test_that_starves_its_neighbour(api, replay):
    replay("imaging/pool/{:02}.xml")
    flakes = {"Jpeg.Progressive", "Png.Interlaced", "tile_Seek", "tile_Fetch"}
    assert {test for test, action in advice(api) if action == "serialize"} == {"pool_Reserve", "batch_Decode"}
    assert {test for test, kind in findings(api) if kind == "flaky"} == flakes
    assert findings(api)["Jpeg.Progressive", "flaky"]["victims"] == 7
