from datetime import UTC, datetime

import numpy as np
import pytest

from analytics.conclusions import Finding, Kind
from tests.analytics.lanes import actions, draw, judge, kinds, peer


@pytest.mark.parametrize("healthy", [1, 19, 2000])
@pytest.mark.parametrize(
    "test",
    [
        "F..F..F..F",
        "..F..F..F.",
        ".FF...F...",
        "..F..F..F",
        ".r..r.r...",
        "r.r",
        "F.F.F.",
        "...F....F..F....F...",
        ".C..C.F...",
    ],
)
def test_a_clear_flake_is_to_be_disabled(test, healthy):
    analysis = judge(draw(test, healthy=healthy))
    assert kinds(analysis) == [(1, "flaky")]
    assert actions(analysis) == [(1, "disable")]


@pytest.mark.parametrize(
    "test",
    [
        "....F.....",
        ".........F",
        "....r.....",
        "F",
        "...FF.....",
        "..FFFFFF..",
        "..FFFF....FFFFF....FFF...",
        "..FFF...F",
        "F.F..FF.F.F" + "." * 40,
    ],
)
def test_lone_failures_mended_streaks_and_cured_flakes_are_left_alone(test):
    analysis = judge(draw(test))
    assert (analysis.findings, analysis.recommendations) == ([], [])


def test_a_flake_comes_with_its_rate_cost_and_commonest_cause():
    history = draw("..F...r..F..F.......", seconds=90)
    history.failures["cause"] = [5, -7, -7, 0]
    [finding] = judge(history).findings
    assert (finding.failures, finding.runs, finding.red_runs, finding.minutes_lost, finding.cause) == (4, 20, 3, 6, -7)
    assert finding.rate_low < finding.rate == 0.2 < finding.rate_high
    assert finding.strip == "112111r1121121111111"


def test_the_rate_is_the_present_one():
    [finding] = judge(draw("." * 150 + "F.F..FF.F..F.F..F.F.")).findings
    assert (finding.runs, finding.failures, finding.since_commit) == (20, 9, "c150")


def test_a_breakage_on_the_way_stays_out_of_a_flakes_rate():
    [finding] = judge(draw("..F....F......." + "F" * 12 + "....F......F...")).findings
    assert (finding.failures, finding.runs) == (4, 30)


def test_a_finding_holds_steady_from_run_to_run():
    test = "".join(np.random.default_rng(3).choice(list("F."), 80, p=[0.2, 0.8]))
    findings = [bool(judge(draw(test[:runs])).findings) for runs in range(1, 81)]
    assert findings == sorted(findings)
    assert findings[40]


def test_a_streak_is_broken_between_two_commits():
    analysis = judge(draw(".......FFF"))
    [finding] = analysis.findings
    assert (finding.kind, finding.last_good_commit, finding.since_commit) == ("broken", "c6", "c7")
    assert actions(analysis) == [(1, "fix")]


@pytest.mark.parametrize(("undated", "since"), [(False, ", since 2026-01-15"), (True, "")])
def test_a_streak_without_commits_is_dated_if_its_runs_are(undated, since):
    [finding] = judge(draw("." * 10 + "FFF", commit="", undated=undated)).findings
    assert finding.summary == f"Failed its last 3 runs{since}."


def test_a_broken_test_is_said_to_pass_only_on_lanes_that_have_passed_it_since():
    broken = draw(".......FFF")
    others = peer("." * 9, name="gpu"), peer("........F", name="red"), peer(*[".......F"] * 20, name="all-red")
    analysis = judge(broken, *others)
    assert analysis.recommendations[0].reason.endswith("It still passes on gpu.")
    analysis = judge(broken, peer("." * 7))
    assert "still passes" not in analysis.recommendations[0].reason


def test_one_stray_pass_does_not_excuse_a_broken_test():
    assert kinds(judge(draw("FFFFF.FFFFF"))) == [(1, "broken")]


@pytest.mark.parametrize(("past", "lull"), [("F..F..F..F", 20), ("F.F.F", 15)])
def test_a_flake_that_may_be_cured_is_not_disabled(past, lull):
    analysis = judge(draw(past + "." * lull))
    assert f"the last {lull} passed" in analysis.findings[0].summary
    assert analysis.recommendations == []


def test_a_flake_that_breaks_is_never_hidden_by_disabling_it():
    assert actions(judge(draw("..F..F...F..F...F.." + "F" * 8))) == [(1, "fix")]


def test_a_streak_older_than_the_window_keeps_its_commits():
    since = datetime(2025, 1, 1, tzinfo=UTC)
    old = Finding(test_id=1, kind=Kind.BROKEN, summary="", since=since, since_commit="bad", last_good_commit="good")
    [finding] = judge(draw("FFFFF"), findings=[old]).findings
    assert (finding.since, finding.since_commit, finding.last_good_commit) == (since, "bad", "good")


def test_a_test_that_never_starts_is_broken_and_not_excluded():
    analysis = judge(draw("...nnnnn"))
    assert (kinds(analysis), analysis.exclusions) == ([(1, "broken")], [])
    assert "Could not start" in analysis.findings[0].summary


def test_a_placeholder_is_fine_when_absent():
    for test, expected in (("  nnn    ", []), ("      nnn", [(1, "fix")]), (" F  F F  ", [(1, "fix")])):
        history = draw(test)
        history.tests.loc[1, "placeholder"] = True
        analysis = judge(history)
        assert (actions(analysis), analysis.exclusions) == (expected, [])


def test_failures_on_one_host_blame_the_host():
    analysis = judge(draw("F..F..F..F..F..F..", host=["gpu1", "gpu2", "gpu3"] * 6))
    assert analysis.findings[0].host == "gpu1"
    assert "6 of 6 recent runs on gpu1 (100%) and none of 12 elsewhere" in analysis.findings[0].summary
    assert actions(analysis) == [(1, "fix")]
    assert judge(draw("F..F..F..F..F..F..", host="gpu1")).findings[0].host == ""


def test_a_family_is_one_group():
    history = draw("F..F..F...", ".F..F..F..", "..F..F..F.")
    history.tests.loc[[1, 2], "family"] = 9
    groups = {item.test_id: item.group for item in judge(history).recommendations}
    assert groups[1] == groups[2] != groups[3]


def test_one_more_failure_does_not_undo_a_dismissal_but_a_worse_rate_does():
    test = "F...F....F...F....F."
    same, again, worse = (judge(draw(test + more)).recommendations[0] for more in ("", "..F.", "FF.F.FF.FF" * 4 + "."))
    assert same.fingerprint == again.fingerprint != worse.fingerprint


def test_three_failures_prove_less_where_many_tests_meet_a_stray_one():
    test = "." * 30 + "F......F.......F" + "." * 14
    strays = [("." * (number % 60) + "F").ljust(60, ".") for number in range(180)]
    assert kinds(judge(draw(test, healthy=1000))) == [(1, "flaky")]
    assert kinds(judge(draw(test, *strays, healthy=820))) == []


def test_one_that_nearly_always_fails_is_to_be_fixed_not_hidden():
    analysis = judge(draw("F.FFFFFFFFFFFFF.FFFFFFFF.FFF"))
    assert (kinds(analysis), actions(analysis)) == ([(1, "flaky")], [(1, "fix")])
