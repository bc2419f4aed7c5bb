"""Findings for the tests that are flaky or broken now."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from analytics.arrays import DAY, NOWHERE, Flags, Integers, after_first, after_last, first_row, last_row, optional
from analytics.conclusions import Finding, Kind
from analytics.diagnosis.context import QUIET_RUNS, Diagnosis
from analytics.diagnosis.culprits import Damage, damage_done
from analytics.history import Record
from analytics.policy import Policy
from analytics.stability.advice import with_remedy
from analytics.stability.forecast import crowded_runs, failure_chance, lane_clock
from analytics.stability.judging import Stability
from analytics.stability.observations import NOTHING, observe
from analytics.stability.rates import FailureCounts, breakage, count_failures, present_stretch
from analytics.window import CRASHED, NOT_RUN, PASSED, Window
from analytics.wording import count, last_runs, percent, short, some_of

QUIET_DAYS = 30  # a lull that has lasted this long is told in days too
STOPPED_CHANCE = 0.1  # with less chance of failing here again, other lanes' evidence does not make a test flaky
LEAST_CHANGES = 4  # on a lane of pull requests, a flake that fewer have shown may have come with them
HOST_COINCIDENCE = 0.02  # the chance that every later failure falls on the host of the first
OTHER_HOST_RUNS = 3  # passes on other hosts since the first failure; without them a new machine is blamed unfairly


class _Host(NamedTuple):
    """The one host on which a test fails."""

    name: str  # empty when there is no such host
    runs: int


class _Lull(NamedTuple):
    """A test's passes on the main rows since it last failed in any way."""

    runs: int
    days: int

    def clause(self) -> str:
        if self.runs < QUIET_RUNS:
            return ""
        return f"; the last {self.runs} passed" + (f", over {self.days} days" if self.days >= QUIET_DAYS else "")


def flaky_tests(
    window: Window, stability: Stability, live: Flags, shared: Mapping[int, list[str]], policy: Policy
) -> Iterator[Diagnosis]:
    """`shared` has the tests that are flaky going by all lanes together, with the other lanes that show it."""
    judged = stability.seen.columns
    flaky_by_itself = np.isin(window.all_columns, judged[stability.flaky[-1:].any(axis=0)])
    broken = np.isin(window.all_columns, judged[stability.broken[-1:].any(axis=0)])
    is_flaky = (flaky_by_itself | np.isin(window.ids, list(shared))) & ~broken
    rows, columns = stability.seen.rows, np.flatnonzero(is_flaky & live)
    if not len(columns):
        return
    seen = observe(window, rows, columns)

    # The rate leaves out unmerged changes, breakages, and the runs from before it last changed.
    any_failure = seen.failed | seen.proved
    tracked_code = (window.is_main | window.merged)[rows, None]
    counted = tracked_code & (seen.codes != NOTHING) & ~breakage(seen.failed, seen.passed)
    counted = present_stretch(counted, counted & any_failure)
    failed = counted & any_failure

    outcome = window.outcomes(rows, columns)
    failures_to_start = (failed & (outcome == NOT_RUN)).sum(axis=0).tolist()
    crashes = (failed & (outcome == CRASHED)).any(axis=0)
    proofs = (counted & seen.proved).sum(axis=0).tolist()
    proofs_on_changes = (seen.proved & ~tracked_code).sum(axis=0).tolist()
    first_failure = first_row(failed)
    lulls = _lulls(window, columns)
    hosts = _confining_hosts(window, rows, counted, failed)
    damages = damage_done(window, rows, columns, failed)
    clock, crowded = lane_clock(window)[rows], crowded_runs(window, rows)
    for place, counts in enumerate(count_failures(window, rows, columns, counted, failed)):
        other_lanes = shared.get(counts.test_id, [])
        least_failures = 1 if other_lanes or proofs_on_changes[place] else 2
        if counts.failures < least_failures:  # the rest were breakage
            continue
        its_runs = counted[:, place]
        chance = failure_chance(failed[its_runs, place], clock[its_runs], crowded[its_runs])
        if chance < STOPPED_CHANCE and not flaky_by_itself[columns[place]]:
            continue
        cannot_start = failures_to_start[place] > counts.failures / 2
        row, damage = rows[first_failure[place]], damages[place]
        summary = _flaky_summary(counts, cannot_start, hosts[place], damage, proofs[place]) + lulls[place].clause()
        finding = Finding(
            kind=Kind.FLAKY,
            summary=f"{summary}{_other_evidence(other_lanes, proofs_on_changes[place])}.",
            failure_chance=optional(chance),
            victims=damage.victims,
            suspect=damage.suspect,
            since=window.times[row],
            since_commit=window.commits[row],
            host=hosts[place].name,
            **counts.fields(),
        )
        doubtful = window.pull_requests_only and counts.failures < LEAST_CHANGES
        diagnosis = Diagnosis(finding, cannot_start=cannot_start, crashes=bool(crashes[place]), doubtful=doubtful)
        yield with_remedy(diagnosis, bool(window.placeholder[columns[place]]), policy)


def _flaky_summary(counts: FailureCounts, cannot_start: bool, host: _Host, damage: Damage, proofs: int) -> str:
    text = f"{_verb(cannot_start, damage)} {counts.failures} of "
    if host.name:
        text += f"{host.runs} recent runs on {host.name} ({percent(counts.failures / host.runs)})"
        text += f" and none of {counts.runs - host.runs} elsewhere"
    else:
        text += f"{counts.runs} recent runs ({percent(counts.rate)})"
    if damage.victims:
        text += damage.clause(counts.failures)
    elif proofs:
        text += f", and passed on the same commit {count(proofs, 'time')}"
    elif not host.name and counts.failures > 1:
        text += ", with passes in between"
    return text


def _other_evidence(other_lanes: list[str], proofs_on_changes: int) -> str:
    if other_lanes:
        return f"; it has failed in the same way on {some_of(other_lanes)}"
    if proofs_on_changes:
        return f"; it also failed and passed in {count(proofs_on_changes, 'run')} of other branches"
    return ""


def _lulls(window: Window, columns: Integers) -> list[_Lull]:
    """Timeouts, outages and breakage end a lull too, so that what is said of it is true of the runs on show."""
    rows = window.main
    went_wrong = window.red_attempts(rows, columns) > 0
    quiet = (window.outcomes(rows, columns) == PASSED) & after_last(went_wrong)
    at = window.at[rows]
    days = (at[last_row(quiet)] - at[last_row(went_wrong)]) // DAY
    return list(map(_Lull, quiet.sum(axis=0).tolist(), days.tolist()))


def _verb(cannot_start: bool, damage: Damage) -> str:
    if damage.suspect:  # it may have passed
        return "Was at the start of a cascade in"
    return "Could not start in" if cannot_start else "Failed"


def _confining_hosts(window: Window, rows: Integers, seen: Flags, failed: Flags) -> list[_Host]:
    """Per test: the host of its first failure, if all the others fell there too and chance does not explain it."""
    host_of_row, names = pd.factorize(window.history.runs["host"].to_numpy(object)[rows])
    suspect = host_of_row[np.minimum(first_row(failed), len(rows) - 1)]
    there = host_of_row[:, None] == suspect
    on_a_named_host = seen & (names[host_of_row] != "")[:, None]

    fails_only_there = (there | ~failed).all(axis=0)
    passes_elsewhere = (on_a_named_host & ~there & after_first(failed)).sum(axis=0) >= OTHER_HOST_RUNS
    share_there = (on_a_named_host & there).sum(axis=0) / np.maximum(on_a_named_host.sum(axis=0), 1)
    later_failures = np.maximum(failed.sum(axis=0) - 1, 0)
    confined = fails_only_there & passes_elsewhere & (share_there**later_failures < HOST_COINCIDENCE)

    blamed = np.where(confined, names[suspect], "")
    return [_Host(str(name), runs) for name, runs in zip(blamed, (seen & there).sum(axis=0).tolist(), strict=True)]


def broken_tests(window: Window, stability: Stability, live: Flags, record: Record) -> Iterator[Diagnosis]:
    chosen = np.flatnonzero(stability.broken[-1:] & live[stability.seen.columns])
    if not len(chosen):
        return
    seen = stability.seen.only(chosen)
    rows, columns = seen.rows, seen.columns
    last_pass = last_row(seen.passed)
    streak = seen.failed & after_last(seen.passed)
    first_failure = first_row(streak)
    never_started = ((window.outcomes(rows, columns) == NOT_RUN) | ~streak).all(axis=0)
    # The record knows where a streak began once that has left the window.
    older = {old.test_id: old for old in record.findings if old.kind == Kind.BROKEN and old.since < window.times[0]}
    damages = damage_done(window, rows, columns, streak)
    for place, counts in enumerate(count_failures(window, rows, columns, streak, streak)):
        row = rows[first_failure[place]]
        since, bad, good = window.times[row], window.commits[row], ""
        has_passed = bool(last_pass[place] != NOWHERE)
        if has_passed:
            good = window.commits[rows[last_pass[place]]]
        elif old := older.get(counts.test_id):
            since, bad, good = old.since, old.since_commit, old.last_good_commit
        cannot_start, damage = bool(never_started[place]), damages[place]
        verb, broke_in = _verb(cannot_start, damage), int(row) if has_passed else None
        summary = _broken_summary(window, verb, counts.failures, good, bad, broke_in)
        finding = Finding(
            kind=Kind.BROKEN,
            summary=f"{summary}{damage.clause(counts.failures)}.",
            since=since,
            since_commit=bad,
            last_good_commit=good,
            victims=damage.victims,
            suspect=damage.suspect,
            **counts.fields(),
        )
        yield Diagnosis(finding, cannot_start=cannot_start)


def _broken_summary(window: Window, verb: str, failures: int, good: str, bad: str, broke_in: int | None) -> str:
    """`broke_in` is the row of its first failure, if a pass came before that."""
    if window.pull_requests_only:
        return f"{verb} the last {failures} pull requests that ran it"
    opening = f"{verb} {last_runs(failures)}"
    if good and good == bad:
        return f"{opening}, though it passed earlier on the same commit, {short(bad)}"
    if good and bad:
        return f"{opening}: it passed at {short(good)} and has failed since {short(bad)}"
    if broke_in is None:
        return f"{opening}, with no pass among the runs analysed"
    return opening if window.undated[broke_in] else f"{opening}, since {window.times[broke_in]:%Y-%m-%d}"
