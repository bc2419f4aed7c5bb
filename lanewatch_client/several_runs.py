"""Whether reports are plainly of several runs. A wrong refusal fails a job, so in doubt they are of one.

Only the same tests run again are such a sign. Shards and a long job's binaries hold different tests, and a rerun of
failures holds fewer. One job does repeat its tests, in a retry, an MPI rank or another build of a binary. But it goes
from one to the next without a pause, and names its builds' reports by more than a number.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from lanewatch_client import glance

SAME_TESTS = 0.8  # the share of a report's tests that a repeat of it holds; tests come and go between runs
# Two repeats are two runs if they are this far apart, with a long pause somewhere between them.
LONGEST_JOB = timedelta(hours=12)
LONG_PAUSE = timedelta(hours=3)
# More repeats than this are several runs, if a short pause comes before each.
MOST_REPEATS = 9
SHORT_PAUSE = timedelta(minutes=2)

_HASH_OR_NUMBER = re.compile(r"[0-9a-f]{7,}|[0-9]+")


class Glance(NamedTuple):
    name: str
    kind: str  # as far as its head tells
    started: datetime | None
    sample: Callable[[], str]  # gives its first SAMPLED_CHARACTERS


class _Sampled(NamedTuple):
    name: str
    tests: set[int]
    started: datetime | None
    ended: datetime | None


def sign_of_several_runs(reports: Iterable[Glance]) -> str:
    """Why these reports cannot be of one run, as a sentence without its full stop, or ""."""
    by_kind = defaultdict(list)
    for report in reports:
        by_kind[report.kind].append(report)
    if _may_be_several("", unknown := by_kind.pop("", [])):  # a job's log may show its build first
        for report in unknown:
            by_kind[glance.kind_of(report.sample())].append(report)
    for kind, alike in by_kind.items():
        if kind and _may_be_several(kind, alike):
            sampled = [_sampled(report, kind) for report in alike]
            repeats = _repeats_of_the_longest(sampled)
            if sign := _sign_of_another_day(repeats, sampled) or _sign_in_their_number(kind, repeats, sampled):
                return sign
    return ""


def _may_be_several(kind: str, reports: Sequence[Glance]) -> bool:
    """By their heads alone, which spares most runs the reading of their tests' names."""
    starts = [report.started for report in reports if report.started]
    span = max(starts) - min(starts) if starts else timedelta()
    has_room_for_pauses = span > MOST_REPEATS * SHORT_PAUSE
    return span > LONGEST_JOB or (len(reports) > MOST_REPEATS and (has_room_for_pauses or not _may_be_ranks(kind)))


def _may_be_ranks(kind: str) -> bool:
    """MPI ranks each write a report, and ctest runs a binary many times. ctest's own reports come one to a run."""
    return kind in (glance.JUNIT_XML, glance.GTEST_JSON, glance.GTEST_LOG)


def _sampled(report: Glance, kind: str) -> _Sampled:
    text = report.sample()
    ended = report.started and glance.end_of(text, kind, report.started)
    return _Sampled(report.name, glance.tests_in(text, kind), report.started, ended)


def _repeats_of_the_longest(reports: Sequence[_Sampled]) -> list[_Sampled]:
    """The report with most tests, and those that hold most of its tests too."""
    longest = max((report.tests for report in reports), key=len)
    return [report for report in reports if len(report.tests & longest) > SAME_TESTS * len(longest)]


def _sign_of_another_day(repeats: Sequence[_Sampled], reports: Sequence[_Sampled]) -> str:
    if not (dated := sorted((report.started, report.name) for report in repeats if report.started)):
        return ""
    (first, first_name), (last, last_name) = dated[0], dated[-1]
    pauses_before = _pauses_before(reports, LONG_PAUSE)
    if last - first <= LONGEST_JOB or pauses_before[first] == pauses_before[last]:
        return ""
    return f"the same tests ran on {first:%Y-%m-%d %H:%M} ({first_name}) and on {last:%Y-%m-%d %H:%M} ({last_name})"


def _sign_in_their_number(kind: str, repeats: Sequence[_Sampled], reports: Sequence[_Sampled]) -> str:
    named_alike = defaultdict(list)
    for report in repeats:
        named_alike[_HASH_OR_NUMBER.sub("", report.name)].append(report)
    pauses_before = _pauses_before(reports, SHORT_PAUSE)
    for series in named_alike.values():
        after_pauses = {pauses_before[report.started] for report in series if report.started}
        if len(after_pauses if _may_be_ranks(kind) else series) > MOST_REPEATS:
            return f"the same tests ran {len(series):,} times ({series[0].name} to {series[-1].name})"
    return ""


def _pauses_before(reports: Sequence[_Sampled], pause: timedelta) -> dict[datetime, int]:
    """For each report's start, how often by then nothing at all had run for so long."""
    pauses_before: dict[datetime, int] = {}
    pauses, busy_until = 0, None
    for started, ended in sorted((one.started, one.ended) for one in reports if one.started and one.ended):
        if busy_until and started - busy_until > pause:
            pauses += 1
        pauses_before[started] = pauses
        busy_until = max(started, ended, busy_until or started)
    return pauses_before
