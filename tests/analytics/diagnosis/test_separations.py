from dataclasses import replace
from datetime import UTC, timedelta

from analytics.history import Separation
from tests.analytics.diagnosis.schedules import accepted, apart, pair, scheduled, serialized, shuffled
from tests.analytics.lanes import actions, judge, kinds

BEFORE = shuffled(60, tests=6)
COLLIDING = [(1, "collision"), (2, "collision")]


def later(runs):
    return shuffled(runs, tests=6, seed=1)


def said(analysis):
    [check] = {(one.state, one.runs, one.summary) for one in analysis.separations}
    return check


def test_accepted_advice_is_not_repeated_and_waits_for_runs():
    analysis = judge(scheduled(BEFORE, pair), separations=accepted(60, 1, 2))
    assert said(analysis) == ("waiting", 0, "No run has come in since.")
    assert (kinds(analysis), actions(analysis)) == (COLLIDING, [])


def test_a_run_that_came_earlier_in_the_same_second_is_not_a_later_one():
    history = scheduled(BEFORE, pair)
    history.runs["received"] = history.runs["started"] + timedelta(milliseconds=200)
    a_moment_later = history.runs["received"].iloc[-1].to_pydatetime().replace(microsecond=700_000, tzinfo=UTC)
    analysis = judge(history, separations=[Separation(test, "gpu", a_moment_later) for test in (1, 2)])
    assert said(analysis) == ("waiting", 0, "No run has come in since.")


def test_it_has_worked_only_once_the_clean_runs_would_be_unlikely():
    early = judge(scheduled(BEFORE + apart(later(3), 1, 2), pair), separations=accepted(60, 1, 2))
    assert (said(early)[0], kinds(early)) == ("waiting", COLLIDING)
    analysis = judge(scheduled(BEFORE + apart(later(12), 1, 2), pair), separations=accepted(60, 1, 2))
    assert said(analysis) == ("worked", 12, "They have not overlapped in the 12 runs since, and neither has failed.")
    assert (analysis.findings, analysis.recommendations) == ([], [])


def test_it_has_still_worked_when_the_failures_and_timelines_have_left_the_window():
    history = replace(scheduled(apart(later(70), 1, 2), pair), timelines=())
    analysis = judge(history, separations=accepted(0, 1, 2))
    assert said(analysis) == ("worked", 70, "Neither has failed in the 70 runs since.")


def test_tests_that_still_overlap_show_that_the_list_is_not_applied():
    together = [[[1, 2, 3], [4, 5, 6]]]
    runs = BEFORE + together * 2 + apart(later(1), 1, 2) + together * 3
    analysis = judge(scheduled(runs, pair), separations=accepted(60, 1, 2))
    summary = "They still overlapped in 5 of 6 runs since: this lane's CI does not apply the list."
    assert said(analysis) == ("not applied", 6, summary)
    assert (kinds(analysis), actions(analysis)) == (COLLIDING, [])

    mended = judge(scheduled(runs + apart(later(15), 1, 2), pair), separations=accepted(60, 1, 2))
    assert said(mended)[0] == "worked"


def test_a_run_that_was_under_way_may_overlap():
    runs = [*BEFORE, [[1, 2, 3], [4, 5, 6]], *apart(later(1), 1, 2)]
    assert said(judge(scheduled(runs, pair), separations=accepted(60, 1, 2)))[0] == "waiting"


def test_failures_that_go_on_apart_are_ordinary_ones():
    def fails(row, test, others):
        return pair(row, test, others) or (row >= 60 and test == 1 and row % 4 == 1)

    analysis = judge(scheduled(BEFORE + apart(later(20), 1, 2), fails), separations=accepted(60, 1, 2))
    assert said(analysis) == ("still fails", 20, "One of them still failed in 5 of 20 runs apart.")
    assert (kinds(analysis), actions(analysis)) == ([(1, "flaky")], [(1, "disable")])
    assert analysis.findings[0].failures == 5


def test_running_alone_is_checked_too():
    analysis = judge(scheduled(BEFORE + apart(later(12), 1), pair), separations=accepted(60, 1, lock=""))
    assert said(analysis) == ("worked", 12, "It has run alone in the 12 runs since, and neither has failed.")
    assert (analysis.findings, analysis.recommendations) == ([], [])


def test_a_lock_that_one_test_took_is_still_advised_for_the_other():
    analysis = judge(scheduled(BEFORE, pair), separations=accepted(60, 1))
    assert (said(analysis)[0], serialized(analysis)) == ("waiting", {2: "gpu"})


def test_a_new_neighbour_joins_the_lock():
    def fails(row, test, others):
        return pair(row, test, others) or (row >= 60 and test == 1 and 3 in others)

    runs = BEFORE + apart(shuffled(80, tests=6, jobs=2, seed=2), 2)
    assert serialized(judge(scheduled(runs, fails), separations=accepted(60, 1, 2))) == {3: "gpu"}
