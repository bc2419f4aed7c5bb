"""Is this red my change? Marks each failure of a run by what was already known. It analyses nothing anew."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from django.db.models import Q

from analytics.outcomes import Outcome
from analytics.verdicts import Kind
from results.models import Finding, Run
from results.naming import is_placeholder
from results.quarantine import in_force
from results.storage.arrays import Ids
from results.storage.attempts import IS_RED
from results.storage.reading import Results, load_results, shown_names

EARLIER_RUNS = 3


class Mark(StrEnum):
    NEW = "new"
    BROKEN = "already broken"
    FLAKE = "known flake"
    OUTAGE = "outage"


@dataclass(frozen=True)
class Failure:
    test_id: int
    name: str
    outcome: Outcome  # the final one: PASSED when a retry passed
    mark: Mark
    muted: bool  # quarantined, whether or not it was meant to run; a fault of the build or of a suite never is
    attempts: int
    output: int  # the id of the last red attempt's Output, or 0
    cause: int


def triage(run: Run, results: Results | None = None) -> list[Failure]:
    """Every test with a red attempt in the run, or in these results of it, the new failures first."""
    earlier = _earlier_runs(run)
    loaded = load_results([run.id, *earlier], durations=False)
    if not (results := results or loaded.get(run.id)):
        return []
    last_red = {int(failure["position"]): failure for failure in results.failures}
    positions = np.array(list(last_red), np.int64)
    tests, outcomes, attempts = results.tests[positions], results.outcomes[positions], results.attempts[positions]
    red_before = _red_before(tests, [loaded[pk] for pk in earlier if pk in loaded])
    flaky, broken = _known(run)
    quarantined = in_force(run.lane)
    names = shown_names(results.names[positions])

    def mark(test_id: int, was_red: bool) -> Mark:
        if test_id in broken:
            return Mark.BROKEN if was_red else Mark.NEW
        if was_red and test_id not in flaky:
            return Mark.BROKEN
        if run.outage:
            return Mark.OUTAGE
        return Mark.FLAKE if test_id in flaky else Mark.NEW

    failures = [
        Failure(
            pk,
            names[name],
            Outcome(outcome),
            mark(pk, was_red),
            pk in quarantined and outcome != Outcome.NOT_RUN and not is_placeholder(names[name]),
            tries,
            int(red["output"]),
            int(red["cause"]),
        )
        for pk, name, outcome, tries, was_red, red in zip(
            *(column.tolist() for column in (tests, results.names[positions], outcomes, attempts, red_before)),
            last_red.values(),
            strict=True,
        )
    ]
    order = list(Mark)
    return sorted(failures, key=lambda one: (one.outcome == Outcome.PASSED, order.index(one.mark), one.name))


def _earlier_runs(run: Run) -> list[int]:
    """The tracked branch just before this change, newest first. Another run of the same commit excuses nothing."""
    if run.lane.tracked_branch is None:
        return []
    runs = run.lane.runs.filter(branch=run.lane.tracked_branch, pr="", trial=False, outage=False).exclude(id=run.id)
    runs = runs.filter(at__lte=run.at) if run.tracked else runs.filter(at__lte=run.started, started__lte=run.started)
    if run.commit and run.tracked:
        runs = runs.exclude(commit=run.commit)
    return list(runs.order_by("-at", "-started").values_list("id", flat=True)[:EARLIER_RUNS])


def _red_before(tests: Ids, earlier: list[Results]) -> np.typing.NDArray[np.bool_]:
    """By the newest earlier run that tried each test."""
    red = np.zeros(len(tests), bool)
    for results in reversed(earlier):
        red[np.isin(tests, results.tests[results.outcomes == Outcome.PASSED])] = False
        red[np.isin(tests, results.tests[IS_RED[results.outcomes]])] = True
    return red


def _known(run: Run) -> tuple[set[int], set[int]]:
    """The tests that were flaky on the lane when the run began, and those that were broken."""
    held = Finding.objects.filter(Q(closed_at=None) | Q(closed_at__gt=run.started), lane=run.lane_id)
    found = list(held.filter(since__lte=max(run.at, run.started)).values_list("test", "kind", "since"))
    broken = {pk for pk, kind, _ in found if kind == Kind.BROKEN}
    # A flake that this very run revealed was not known.
    return {
        pk for pk, kind, since in found if kind != Kind.BROKEN and since < run.started and kind != Kind.TIMEOUT
    }, broken
