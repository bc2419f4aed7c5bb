"""Tests that are kept apart on accepted advice, and whether that has worked."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from analytics.arrays import NOWHERE, Flags
from analytics.conclusions import SeparationCheck, SeparationState
from analytics.diagnosis.collisions.exposure import CAUTION, LEAST_QUIET_RUNS, RATE_RATIO, Exposure, Tally
from analytics.diagnosis.collisions.overlaps import Overlaps
from analytics.diagnosis.collisions.remedies import Collision, Link
from analytics.history import Record
from analytics.policy import Policy
from analytics.stability.rates import rate_bound
from analytics.window import EXCUSED, Window, executed, naive_exactly
from analytics.wording import count

RUN_SERIAL = ""  # in place of a lock's name
TELLING_FAILURES = 2  # one failure may be a stray
APPLIED_CHANCE = 0.05  # the list has come into use when the overlaps would have stayed away so long with less chance


@dataclass(frozen=True, kw_only=True)
class KeptApart:
    """The tests that share a lock, or one test that runs alone."""

    lock: str
    columns: set[int]
    since: np.datetime64  # when the last of them was accepted
    exposures: list[Exposure]  # theirs and, for a test that runs alone, those of the tests that failed beside it

    @property
    def in_effect(self) -> bool:
        return self.lock == RUN_SERIAL or len(self.columns) > 1

    def separates(self, link: Link) -> bool:
        return bool(link & self.columns) if self.lock == RUN_SERIAL else link <= self.columns


def kept_apart(window: Window, overlaps: Overlaps, record: Record, collisions: Sequence[Collision]) -> list[KeptApart]:
    """Oldest first."""
    members: dict[tuple[str, int], dict[int, np.datetime64]] = defaultdict(dict)
    columns = window.columns_of([one.test_id for one in record.separations]).tolist()
    for one, column in zip(record.separations, columns, strict=True):
        if column != NOWHERE:
            members[one.lock, column if one.lock == RUN_SERIAL else NOWHERE][column] = naive_exactly(one.since)
    overlaps.company_of([column for column in columns if column != NOWHERE])

    links = {link for collision in collisions for link in collision.links}
    found = []
    for (lock, _), accepted in members.items():
        group = set(accepted)
        companies = overlaps.company_of(sorted(group))
        if lock == RUN_SERIAL:
            bystanders = {column for link in links if link & group for column in link - group}
            exposures = [Exposure.beside_anyone(companies[0])]
            exposures += [Exposure.beside(company, group) for company in overlaps.company_of(sorted(bystanders))]
        else:
            exposures = [Exposure.beside(company, group) for company in companies]
        found.append(KeptApart(lock=lock, columns=group, since=max(accepted.values()), exposures=exposures))
    return sorted(found, key=lambda one: one.since)


def check(window: Window, apart: KeptApart, counted: Flags, policy: Policy) -> Iterator[SeparationCheck]:
    """The same answer for each of the tests."""
    tally = Tally(apart.exposures, len(window.at))
    columns = np.array([one.company.column for one in apart.exposures])
    outcome = window.history.outcome[:, columns]
    ran = counted & (executed(outcome) | (outcome == EXCUSED)).any(axis=1)
    failed = tally.collided | tally.failed_apart
    failed[window.failures.row[np.isin(window.failures.column, columns)]] = True
    later = window.received > apart.since

    state, summary = _state(apart, tally, ran & later, failed, _old_rate(failed[ran & ~later], policy), policy)
    for column in sorted(apart.columns):
        yield SeparationCheck(
            test_id=window.ids.item(column), state=state, runs=int((ran & later).sum()), summary=summary
        )


def _old_rate(failed: Flags, policy: Policy) -> float:
    """Advice is accepted after bad luck, so the rate is taken low."""
    if failed.sum() < TELLING_FAILURES:
        return policy.default_rate
    later = failed[failed.argmax() + 1 :]
    return float(rate_bound(later.sum(), np.array(len(later)), CAUTION))


def _state(
    apart: KeptApart, tally: Tally, since: Flags, failed: Flags, old_rate: float, policy: Policy
) -> tuple[SeparationState, str]:
    if not apart.in_effect:
        return SeparationState.WAITING, "No other test on this lane has its lock, so it is kept apart from nothing."
    if not since.any():
        return SeparationState.WAITING, "No run has come in since."

    alone = apart.lock == RUN_SERIAL
    overlapped = tally.exposed[since]
    if _still_overlap(overlapped):
        subject = "It still ran beside other tests" if alone else "They still overlapped"
        in_runs = f"in {overlapped.sum()} of {count(len(overlapped), 'run')} since"
        return SeparationState.NOT_APPLIED, f"{subject} {in_runs}: this lane's CI does not apply the list."

    runs_apart = since & ~tally.exposed
    runs, failures = int(runs_apart.sum()), int((failed & runs_apart).sum())
    if not runs:
        return SeparationState.WAITING, "The only run since may have begun before the list changed."
    rare = failures * RATE_RATIO <= old_rate * runs
    subject = "It" if len(apart.exposures) == 1 else "One of them"
    in_runs = f"in {failures} of {count(runs, 'run')} {'alone' if alone else 'apart'}"
    if failures >= TELLING_FAILURES and not rare:
        return SeparationState.STILL_FAILS, f"{subject} still failed {in_runs}."

    if failures:
        text = f"{subject} failed {in_runs}"
    else:
        text = _clean_runs(apart, runs, timed=bool(tally.ran[runs_apart].all()), all_runs=not overlapped.any())
    unlikely_before = bdtr(failures, runs, old_rate) < 1 - policy.confidence
    fills_the_window = runs >= policy.window_runs
    if rare and runs >= LEAST_QUIET_RUNS and (unlikely_before or fills_the_window):
        return SeparationState.WORKED, f"{text}, far less often than before." if failures else f"{text}."
    return SeparationState.WAITING, f"{text}; it takes more runs to be sure."


def _still_overlap(overlapped: Flags) -> bool:
    """The first run is let off, as it may have fetched the list before the advice was accepted."""
    if not overlapped[1:].any():
        return False
    runs_until_last = int(np.flatnonzero(overlapped)[-1]) + 1
    share = overlapped.sum() / (runs_until_last + 1)
    return bool((1 - share) ** (len(overlapped) - runs_until_last) >= APPLIED_CHANCE)


def _clean_runs(apart: KeptApart, runs: int, timed: bool, all_runs: bool) -> str:
    """`timed` is whether each of the runs tells which tests overlapped."""
    nobody = {1: "it has not failed", 2: "neither has failed"}.get(len(apart.exposures), "none of them has failed")
    in_runs = f"in the {count(runs, 'run')} since" if all_runs else f"in {count(runs, 'run')} since"
    if not timed:
        return f"{nobody.capitalize()} {in_runs}"
    subject = "It has run alone" if apart.lock == RUN_SERIAL else "They have not overlapped"
    return f"{subject} {in_runs}, and {nobody}"
