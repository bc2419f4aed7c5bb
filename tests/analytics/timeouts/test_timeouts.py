from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from analytics.history import LaneFacts
from analytics.outcomes import LimitOrigin
from tests.analytics.lanes import actions, draw, judge, kinds, peer


def timed(seconds, limit=120.0, declared=True, **facts):
    """One test that needs these seconds, stopped at the limit."""
    seconds = np.array(seconds, float)
    letters = "".join(np.where(seconds >= limit, "T", "."))
    default = limit if declared else np.nan
    return draw(letters, seconds=np.minimum(seconds, np.add(limit, 0.02)), default_limit=default, **facts)


def with_limits(history, limits):
    """An inventory in every run, with the first test's own limit."""
    sets, history.runs["limit_set"] = np.unique(limits, return_inverse=True)
    seconds = np.full((len(sets), len(history.tests)), np.nan, np.float32)
    seconds[:, 0] = sets
    return replace(history, limit_sets=seconds, limit_origins=np.full(seconds.shape, LimitOrigin.INVENTORY, np.uint8))


def test_a_limit_of_a_few_hundredths_is_not_rounded_to_nothing():
    [finding] = judge(draw("....T...T.T", seconds=[0.04] * 11)).findings
    assert finding.limit == 0.04


def test_a_test_near_its_limit_is_given_room():
    analysis = judge(timed([104, 108, 110, 106, 112, 109]))
    [finding], [item] = analysis.findings, analysis.recommendations
    assert (finding.kind, finding.limit, finding.limit_origin, finding.p95) == ("timeout", 120, "default", 110)
    assert item.action == "raise-timeout"
    assert 160 <= item.timeout <= 200


@pytest.mark.parametrize("seconds", [[60, 62, 58, 61] * 3, [8] * 9 + [115], [115], [115] * 10 + [30] * 4, [500]])
def test_headroom_a_lone_spike_a_first_run_and_a_test_made_quicker_are_left_alone(seconds):
    assert judge(timed(seconds)).findings == []


@pytest.mark.parametrize("seed", range(8))
def test_a_slow_test_gets_a_limit_that_would_have_sufficed(seed):
    needed = np.random.default_rng(seed).lognormal(np.log(105 + 4 * seed), 0.05 + 0.025 * seed, 30)
    analysis = judge(timed(needed, declared=seed % 2 == 0))
    assert kinds(analysis) == [(1, "timeout")]
    assert needed.max() < analysis.recommendations[0].timeout < 4 * 120


@pytest.mark.parametrize("seconds", [[8, 8, 500, 8, 8, 8, 500, 8, 500, 8], [8] * 8 + [500] * 4, [8] * 9 + [500]])
def test_a_quick_test_that_times_out_hangs(seconds):
    analysis = judge(timed(seconds, declared=False))
    assert (kinds(analysis), actions(analysis)) == ([(1, "hang")], [(1, "fix")])
    assert (analysis.findings[0].limit, analysis.findings[0].limit_origin) == (120, "inferred")


def test_a_test_that_hung_under_a_lower_limit_and_now_fails_at_once_is_not_near_its_limit():
    history = draw("T" * 8 + "F" * 4, seconds=[120] * 8 + [1.2] * 4, default_limit=np.repeat([120.0, 180.0], [8, 4]))
    assert kinds(judge(history)) == [(1, "broken")]


def test_one_stall_that_has_passed_is_listed_without_advice():
    analysis = judge(timed([8] * 9 + [500, 8]))
    assert (kinds(analysis), actions(analysis)) == ([(1, "hang")], [])
    assert "finished since" in analysis.findings[0].remedy


def test_tests_that_began_to_hang_together_are_one_group():
    history = draw("......TT", "......TT", "...TTTTT", healthy=200)
    history.failures["seconds"] = 60.0
    group = {item.test_id: item.group for item in judge(history).recommendations}
    assert group[1] == group[2] != group[3]


def test_a_test_that_began_to_hang_for_good_names_the_commits():
    [item] = judge(timed([8] * 8 + [500] * 4)).recommendations
    assert "It passed at c7 and has timed out since c8." in item.reason


def test_a_steady_test_is_listed_but_given_more_time_only_after_close_calls():
    steady = [98, 100, 99] * 4
    assert (kinds(judge(timed(steady))), actions(judge(timed(steady)))) == ([(1, "timeout")], [])
    [item] = judge(timed([*steady, 117, 109, 110, 111, 108, 110])).recommendations
    assert "slowest recent run took 117 s" in item.reason


def test_a_small_step_is_no_trend():
    [finding] = judge(timed([84, 85] * 3 + [100, 101] * 4)).findings
    assert finding.crosses_on is None


def test_timeouts_that_strike_any_test_blame_none_but_the_stuck_one():
    strays = [("." * (test % 20) + "T").ljust(20, ".") for test in range(60)]
    history = draw("." * 17 + "TTT", *strays, healthy=200)
    history.failures["seconds"] = 60.0
    assert kinds(judge(history)) == [(1, "hang")]


def test_a_test_that_has_never_finished_gets_no_blind_raise():
    assert actions(judge(timed([500] * 6))) == [(1, "fix")]


def test_a_lane_that_slowed_as_a_whole_has_slow_tests_and_no_hangs():
    history = timed([70] * 10 + [175] * 3, toolchain=["cuda 11"] * 10 + ["cuda 12"] * 3)
    history.seconds[10:, 1:] *= 2.5
    [item] = judge(history).recommendations
    assert item.action == "raise-timeout"
    assert item.timeout > 175


def test_the_reference_lane_times_a_test_that_never_finishes_here():
    history = timed([500] * 5, lane=LaneFacts("coverage", reference="other"))
    history.seconds[:, 1:] *= 3
    assert judge(history, peer(".....", seconds=50)).recommendations[0].timeout > 150
    assert kinds(judge(history, peer(".....", seconds=2))) == [(1, "hang")]


def test_a_trend_is_dated_before_it_is_near():
    [finding] = judge(timed(np.linspace(52, 90, 20))).findings
    assert finding.pressure < 0.8
    assert finding.crosses_on == date(2026, 2, 8)
    assert "around 2026-02-08" in finding.summary


def test_a_step_names_its_commit_and_the_slowdown():
    history = timed([50, 52] * 6 + [102, 104] * 2, lane=LaneFacts("coverage", reference="other"))
    [finding] = judge(history, peer("....", seconds=51.5)).findings
    assert (finding.step_commit, round(finding.step_ratio), finding.slowdown, finding.crosses_on) == ("c12", 2, 2, None)


def test_a_slowdown_is_told_with_its_toolchain_the_reference_and_an_earlier_raise():
    facts = {"toolchain": ["cuda 11, gcc 9"] * 8 + ["cuda 12, gcc 9"] * 6, "lane": LaneFacts("cov", reference="other")}
    history = timed([85] * 8 + [170] * 6, np.array([120.0] * 10 + [180.0] * 4), **facts)
    analysis = judge(history, peer("....", seconds=50))
    assert (analysis.findings[0].step_commit, analysis.findings[0].step_ratio) == ("c8", 2)
    for told in ("at c8 with the move to cuda 12.", "3.4 times as long as on other", "raised from 120 s on 2026-01-15"):
        assert told in analysis.recommendations[0].reason


def test_a_raised_limit_ends_the_matter_and_is_recorded():
    limits = [120.0] * 6 + [300.0] * 2
    needed = [110, 130, 115, 125, 112, 128, 126, 131]
    history = timed(needed, np.array(limits))
    own = with_limits(timed(needed, np.array(limits), declared=False), limits)
    for analysis, test_id in ((judge(history), None), (judge(own), 1)):
        assert analysis.findings == []
        assert [(one.test_id, one.commit, one.old, one.new) for one in analysis.limit_changes] == [
            (test_id, "c6", 120, 300)
        ]


def test_an_accepted_raise_is_not_asked_for_again():
    history = timed([110, 130, 115, 125, 112])
    assert actions(judge(history, raised={1: judge(history).recommendations[0].timeout})) == []


def test_results_overrule_a_default_that_is_not_the_tests_own():
    assert judge(draw("......", seconds=200, default_limit=60.0)).findings == []
    [finding] = judge(draw("..T..T", seconds=[28, 29, 30, 28, 29, 30], default_limit=1500.0)).findings
    assert (finding.limit, finding.limit_origin) == (30, "inferred")
    assert judge(draw("..T...", seconds=[28, 29, 30, 28, 35, 33])).findings == []


def test_an_unknown_limit_stays_unknown():
    analysis = judge(timed([110] * 6, declared=False))
    assert (analysis.findings, analysis.health.tests, analysis.health.tests_with_limit) == ([], 4, 0)
