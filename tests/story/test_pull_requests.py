"""Trouble is stopped in the pull request: one project's week, with real git, cmake, ctest, gtest and pytest."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lanewatch_client.tools import download_client
from tests.story.forge import Actions, Forge
from tests.story.reading import advice

CTEST = ("--", "--test-dir", "build")
GTEST = ("--", "build/kernels")
PYTEST = ("--reports", "out.xml", "--", sys.executable, "-m", "pytest", "--junitxml=out.xml", "bindings.py")
GUARD = "if(WITH_COVERAGE)\n  list(REMOVE_ITEM OPERATORS pool)\nendif()\n"
POOL, FFT, RING = "test_pool_op", "Fft.RoundTrip", "Allreduce.Ring"
MANAGE = Path(__file__).parents[2] / "manage.py"


@pytest.mark.slow
def test_a_week_of_pull_requests(served, api, tmp_path):
    forge = Forge(tmp_path / "solver")
    ci = Actions(forge, api, download_client(served, tmp_path), tmp_path / "ci")
    set_up(served, api)
    assert ci.job("cpu", "main", "ctest", *CTEST).code == 0
    assert ci.job("coverage", "main", "ctest", *CTEST).code == 0
    assert ci.job("gpu", "main", "gtest", *GTEST).code == 0

    a_dropped_test_needs_a_reason(served, api, forge, ci)
    a_change_is_not_blamed_for_what_main_broke(api, forge, ci)
    an_added_flake_is_caught(api, forge, ci)
    an_old_flake_is_retried(api, forge, ci)
    a_fix_proves_itself(api, forge, ci)
    any_runner_gets_the_same(api, forge, ci)


def set_up(served, api):
    """Unexplained drops fail, and a return takes few runs, to keep the story short."""
    switch_on = f"Project.objects.filter(slug='{api.slug}').update(fail_on_drops=True)"
    subprocess.run([sys.executable, MANAGE, "shell", "-c", switch_on], env=served.env, check=True, capture_output=True)
    assert api.call("PATCH", "policy/", {"default_rate": 0.4, "clean_runs": 3}).status == 200


def verdict(api, head):
    return api.get(f"commits/{head}/verdict.json")


def comment(api, head):
    return api.call("GET", f"commits/{head}/verdict.md").content.decode()


def a_dropped_test_needs_a_reason(served, api, forge, ci):
    head = forge.push(1, "Speed up coverage", {"guards.cmake": GUARD})
    scan = served.run("scan", forge.folder, "--diff", "main", "--rev", head, "--fail-on-drop", "--json")
    assert [(one["test"], one["change"]) for one in json.loads(scan.stdout)["changes"]] == [(POOL, "removed")]
    assert scan.returncode == 3

    ended = ci.job("coverage", 1, "ctest", *CTEST)
    assert (ended.code, verdict(api, head)["verdict"]) == (1, "failed")
    assert f"1 test removed: {POOL}" in ended.said
    assert f"**removed**: `{POOL}`" in comment(api, head)

    # The trailer is not in the newest commit, and the clone has no other.
    forge.push(1, f"Say why\n\nDrops-Test: {POOL}: too slow under coverage")
    head = forge.push(1, "Tidy up")
    assert (ci.job("coverage", 1, "ctest", *CTEST).code, verdict(api, head)["verdict"]) == (0, "passed")
    forge.squash(1)
    assert ci.job("coverage", "main", "ctest", *CTEST).code == 0
    assert ci.job("cpu", "main", "ctest", *CTEST).code == 0  # which shows that the test was not deleted everywhere
    api.settle()
    [exclusion] = api.list("exclusions/")
    assert (exclusion["lane"], exclusion["test"], exclusion["reason"]) == ("coverage", POOL, "too slow under coverage")


def a_change_is_not_blamed_for_what_main_broke(api, forge, ci):
    broken = forge.commit("main", "Break the transform", {"bugs/fft": "x"})
    assert f"new: {FFT}" in ci.job("cpu", "main", "ctest", *CTEST).said
    head = forge.commit("docs", "Write the manual", {"README": "How to solve"})
    fixed = forge.commit("main", "Mend the transform", {"bugs/fft": None})
    assert ci.job("cpu", "main", "ctest", *CTEST).code == 0

    # A plain branch: nothing but its history tells its base, and the clone has none.
    ended = ci.job("cpu", "docs", "ctest", "--fail-on", "new", *CTEST)
    assert (ended.code, f"already broken: {FFT}" in ended.said) == (0, True), ended.said
    assert f"fixed on main since {fixed[:7]}" in ended.said
    assert "fixed on main since: rebase" in comment(api, head)
    assert verdict(api, head)["runs"][0]["compared_with"] == broken

    forge.commit("docs", "Break something else", {"bugs/gemm": "x"})
    ended = ci.job("cpu", "docs", "ctest", "--fail-on", "new", *CTEST)
    assert (ended.code, "new: Gemm.Square" in ended.said) == (8, True)


def an_added_flake_is_caught(api, forge, ci):
    head = forge.push(2, "Add a tile", {"sizes.txt": "8 16 32", "bugs/tile8": "..x"})
    ended = ci.job("cpu", 2, "ctest", "--retry", 2, "--repeat-new", 5, *CTEST)
    assert (ended.code != 0, verdict(api, head)["verdict"]) == (True, "failed")
    assert "is new, and failed on repeat 2 of 5" in ended.said
    assert (ci.turns_of("tile8"), ci.turns_of("tile16")) == (3, 1)
    assert [one["change"] for one in verdict(api, head)["changes"]] == ["added"]


def an_old_flake_is_retried(api, forge, ci):
    commit = forge.commit("main", "Overlap the ranks", {"bugs/ring": "x.."})
    for lane, runner, words in (("cpu", "ctest", CTEST), ("gpu", "gtest", GTEST)):
        ended = ci.job(lane, "main", runner, "--retry", 2, *words)
        assert (ended.code, f"Passed only on a retry: {RING}" in ended.said) == (0, True), ended.said
    assert verdict(api, commit)["verdict"] == "passed"
    recorded = [failure for run in verdict(api, commit)["runs"] for failure in run["failures"]]
    assert [(one["test"], one["outcome"], one["attempts"]) for one in recorded] == [(RING, "passed", 2)] * 2


def a_fix_proves_itself(api, forge, ci):
    api.post("quarantine/", lane="cpu", test=RING, reason="Races", mode="skip")
    api.post("quarantine/", lane="gpu", test=RING, reason="Races", mode="mute")
    api.settle()
    needed = {one["lane"]: one["clean_runs_needed"] for one in api.list("exclusions/", test=RING)}
    lenient = ("--retry", 2, "--fail-on", "new")

    head = forge.push(3, f"Add a barrier\n\nFixes-Test: {RING}\nFixes-Test: Allreduce.Rnig", {"bugs/ring": "..x"})
    ended = ci.job("cpu", 3, "ctest", *lenient, *CTEST)
    assert (ended.code, ci.turns_of("ring"), verdict(api, head)["verdict"]) == (1, 3, "failed"), ended.said
    assert "Allreduce.Rnig: No quarantined or flaky test has this name" in ended.said
    assert f"**not fixed**: `{RING}`" in comment(api, head)

    head = forge.push(3, "Add the other barrier", {"bugs/ring": None})
    assert (ci.job("cpu", 3, "ctest", *lenient, *CTEST).code, ci.turns_of("ring")) == (0, needed["cpu"])
    ended = ci.job("gpu", 3, "gtest", *lenient, *GTEST)
    assert (ended.code, f"{RING}: It passed {needed['gpu']} repeats" in ended.said) == (0, True), ended.said
    proved = {one["lane"] for one in verdict(api, head)["proofs"] if one["state"] == "proved"}
    assert (verdict(api, head)["verdict"], proved) == ("passed", {"cpu", "gpu"})

    forge.push(4, "Something else")
    assert (ci.job("cpu", 4, "ctest", *CTEST).code, ci.turns_of("ring")) == (0, 0)
    assert not any(action == "re-enable" for action, _, _ in advice(api))

    forge.squash(3)
    assert (ci.job("cpu", "main", "ctest", *CTEST).code, ci.turns_of("ring")) == (0, 0)
    offers = {lane: item for (action, lane, test), item in advice(api).items() if (action, test) == ("re-enable", RING)}
    assert {lane: item["mode"] for lane, item in offers.items()} == {"cpu": "mute", "gpu": ""}
    for item in offers.values():
        api.post(f"recommendations/{item['id']}/accept/")
    assert [(one["lane"], one["mode"]) for one in api.list("quarantine/")] == [("cpu", "mute")]
    assert not any(test == RING for _, _, test in advice(api))


def any_runner_gets_the_same(api, forge, ci):
    forge.commit("main", "Break pickling", {"bugs/pickle": "x"})
    assert ci.job("python", "main", "run", *PYTEST).code == 1
    forge.push(5, "Something unrelated")
    ended = ci.job("python", 5, "run", "--fail-on", "new", *PYTEST)
    assert (ended.code, "already broken: " in ended.said) == (0, True), ended.said
