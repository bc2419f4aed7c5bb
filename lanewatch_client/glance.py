"""What a report tells without being parsed: its kind, its times, and the names of its tests."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone

HEAD_CHARACTERS = 64 * 1024
SAMPLED_CHARACTERS = 8 << 20  # of a report, for the names of its tests

CTEST_XML, JUNIT_XML, GTEST_JSON, CTEST_LOG, GTEST_LOG = "Test.xml", "JUnit", "JSON", "ctest's log", "gtest's log"

# Such as 2024-03-01, 20240301-0130, 2024_03_01_01-30-00 or 2024-03-01T01:30:00.123+02:00.
MOMENT = (
    r"(?<![0-9])(?P<year>19[89][0-9]|20[0-9][0-9])(?P<mark>[-_.]?)(?P<month>[01][0-9])(?P=mark)(?P<day>[0-3][0-9])"
    r"(?:[-_T ]?(?P<hour>[01][0-9]|2[0-3])[-_:.]?(?P<minute>[0-5][0-9])"
    r"(?:[-_:.]?(?P<second>[0-5][0-9])(?P<fraction>\.[0-9]{1,9})?)?"
    r"(?:Z| ?(?P<sign>[+-])(?P<zone_hours>[01][0-9]):?(?P<zone_minutes>[0-5][0-9]))?)?(?![0-9a-f])"
)
_MOMENT = re.compile(MOMENT)
_XML_ROOT = re.compile(r"\ufeff?\s*(?:(?:<\?[^>]*>|<!--(?:(?!-->).)*-->)\s*)*<(Site|testsuites?)[\s>/]", re.DOTALL)
_UNIX_START = re.compile(r"<StartTestTime>([1-9][0-9]{8,9})<")
_UNIX_END = re.compile(r"<EndTestTime>([1-9][0-9]{8,9})<")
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
_SECONDS = r"([0-9]{1,7}(?:\.[0-9]+)?)"
_DURATIONS = {
    JUNIT_XML: re.compile(r"""\stime=["']""" + _SECONDS),
    GTEST_JSON: re.compile(r'"time": ?"' + _SECONDS),
    CTEST_LOG: re.compile(r"Total Test time \(real\) = *" + _SECONDS),
    GTEST_LOG: re.compile(r" ran\. \(([0-9]{1,7})[0-9]{3} ms total"),
}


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
    if kind in (JUNIT_XML, GTEST_JSON):
        stated = _STATED_START.search(head)
        return moment_in(stated[1]) if stated else None
    stamps = _STAMPED_LINE.findall(head)
    is_cis_own = len(stamps) > head.count("\n") / 2  # a test's output may have such lines too, but few
    return moment_in(stamps[0]) if is_cis_own else None


def end_of(text: str, kind: str, started: datetime) -> datetime:
    """It is `started` where the text does not tell."""
    if kind == CTEST_XML:
        unix = _UNIX_END.search(text)
        return datetime.fromtimestamp(int(unix[1]), timezone.utc) if unix else started
    seconds = _DURATIONS[kind].search(text)
    return started + timedelta(seconds=float(seconds[1])) if seconds else started


def tests_in(text: str, kind: str) -> set[int]:
    """The hashes of their names."""
    return set(map(hash, _TEST_NAMES[kind].findall(text)))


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
