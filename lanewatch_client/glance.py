"""What reports tell without being parsed: their kind, their time, and whether they can be of one run."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

HEAD_CHARACTERS = 64 * 1024
SAMPLED_CHARACTERS = 8 << 20  # of a report, for the names of its tests

# One job repeats its tests too, for a retry or in another build. But not this long after, nor this often.
LONGEST_JOB = timedelta(hours=12)
MOST_REPEATS = 9
SAME_TESTS = 0.8  # the share of a report's tests that a repeat of it holds; tests come and go between runs

CTEST_XML, JUNIT_XML, GTEST_JSON, CTEST_LOG, GTEST_LOG = "Test.xml", "JUnit", "JSON", "ctest's log", "gtest's log"

# Such as 2024-03-01, 20240301-0130, 2024_03_01_01-30-00 or 2024-03-01T01:30:00.123+02:00.
MOMENT = (
    r"(?<![0-9])(?P<year>19[89][0-9]|20[0-9][0-9])(?P<mark>[-_.]?)(?P<month>[01][0-9])(?P=mark)(?P<day>[0-3][0-9])"
    r"(?:[-_T ]?(?P<hour>[01][0-9]|2[0-3])[-_:.]?(?P<minute>[0-5][0-9])"
    r"(?:[-_:.]?(?P<second>[0-5][0-9])(?P<fraction>\.[0-9]{1,9})?)?"
    r"(?:Z| ?(?P<sign>[+-])(?P<zone_hours>[01][0-9]):?(?P<zone_minutes>[0-5][0-9]))?)?(?![0-9a-f])"
)
_MOMENT = re.compile(MOMENT)
_XML_ROOT = re.compile(r"\ufeff?\s*(?:<\?[^>]*>\s*)*<(Site|testsuites?)[\s>/]")
_UNIX_START = re.compile(r"<StartTestTime>([1-9][0-9]{8,9})<")
_STATED_START = re.compile(r"""\btimestamp(?:=|": ?)["']([^"']*)""")
_STAMPED_LINE = re.compile(r"(?:^\ufeff?|\t)\[?([0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]{8,18}Z)", re.MULTILINE)
_CTEST_LINE = re.compile(r"Test project |Start testing: |Test +#[0-9]+: ")
_TEST_NAMES = {
    CTEST_XML: re.compile(r"<Name>([^<]*)</Name>\s*(?:<Path>([^<]*))?"),
    JUNIT_XML: re.compile(r"""<testcase\b(?=[^>]*?\sname=["']([^"']*))(?=[^>]*?\sclassname=["']([^"']*)|)"""),
    GTEST_JSON: re.compile(r'"name": ?"([^"]*)"[^{}]*?"classname": ?"([^"]*)"'),
    CTEST_LOG: re.compile(r"[0-9] Test(?: +#[0-9]+)?: (\S+)"),
    GTEST_LOG: re.compile(r"\[ RUN      \] (\S+)"),
}


class Glance(NamedTuple):
    name: str
    kind: str
    started: datetime | None
    sample: Callable[[], str]  # gives its first SAMPLED_CHARACTERS


def kind_of(head: str) -> str:
    """By a file's first HEAD_CHARACTERS. It is "" for what does not look like test results there."""
    if root := _XML_ROOT.match(head):
        if root[1] == "Site":
            return CTEST_XML if "<Testing>" in head else ""
        return JUNIT_XML
    if head.lstrip().startswith("{"):
        return GTEST_JSON if '"testsuites"' in head else ""
    if _CTEST_LINE.search(head):
        return CTEST_LOG
    return GTEST_LOG if "[==========]" in head else ""


def start_of(head: str, kind: str) -> datetime | None:
    """A report's own time or, for a log, the first that CI put before a line."""
    if kind == CTEST_XML:
        unix = _UNIX_START.search(head)
        return datetime.fromtimestamp(int(unix[1]), timezone.utc) if unix else None
    stated = (_STATED_START if kind in (JUNIT_XML, GTEST_JSON) else _STAMPED_LINE).search(head)
    return moment_in(stated[1]) if stated else None


def moment_in(text: str) -> datetime | None:
    """The last date in the text that has its year first. Without a zone it is in UTC."""
    for found in reversed(list(_MOMENT.finditer(text))):
        year, month, day, hour, minute, second, zone_hours, zone_minutes = (
            int(found[part] or 0)
            for part in ("year", "month", "day", "hour", "minute", "second", "zone_hours", "zone_minutes")
        )
        try:
            on_the_clock = datetime(year, month, day, hour, minute, second, tzinfo=timezone.utc)
        except ValueError:
            continue
        ahead = timedelta(hours=zone_hours, minutes=zone_minutes) * (-1 if found["sign"] == "-" else 1)
        return on_the_clock + timedelta(seconds=float(found["fraction"] or 0)) - ahead
    return None


def sign_of_several_runs(reports: Iterable[Glance]) -> str:
    """Why these reports cannot be of one run, as a sentence without its full stop, or "".

    Only the same tests run again are such a sign. Shards and a long job's binaries hold different tests, a rerun of
    failures holds fewer, and MPI ranks start together.
    """
    by_kind = defaultdict(list)
    for report in reports:
        by_kind[report.kind].append(report)
    for kind, alike in by_kind.items():
        # Names take longer to read than times, so they are read only where the times look odd.
        if kind and _sign_in_times(alike) and (sign := _sign_in_times(_repeats_of_the_longest(alike))):
            return sign
    return ""


def _sign_in_times(reports: Sequence[Glance]) -> str:
    dated = sorted((report.started, report.name) for report in reports if report.started)
    if dated and dated[-1][0] - dated[0][0] > LONGEST_JOB:
        (first, first_name), (last, last_name) = dated[0], dated[-1]
        return f"the same tests ran on {first:%Y-%m-%d %H:%M} ({first_name}) and on {last:%Y-%m-%d %H:%M} ({last_name})"
    may_be_ranks = any(report.kind not in (CTEST_XML, CTEST_LOG) for report in reports)
    repeats = len({started.timestamp() // 60 for started, _ in dated}) if may_be_ranks else len(reports)
    if repeats > MOST_REPEATS:
        return f"the same tests ran {len(reports):,} times ({reports[0].name} to {reports[-1].name})"
    return ""


def _repeats_of_the_longest(reports: Sequence[Glance]) -> list[Glance]:
    """The report with most tests, and those that hold most of its tests too."""
    tests = [set(map(hash, _TEST_NAMES[report.kind].findall(report.sample()))) for report in reports]
    longest = max(tests, key=len)
    return [report for report, own in zip(reports, tests) if len(own & longest) > SAME_TESTS * len(longest)]
