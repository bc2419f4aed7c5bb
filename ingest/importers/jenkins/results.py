"""Turns what Jenkins keeps of a build's tests into files that Lanewatch reads."""

import re
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from lxml import etree

from ingest.formats.streams import inflated
from ingest.formats.xml_stream import Element
from ingest.importers.jenkins.documents import text_at
from results.formats import Runner

# Jenkins hides links and markup in its log, as base64 between two terminal codes.
_NOTE = re.compile(rb"\x1b\[8mha:[A-Za-z0-9+/=]*\x1b\[0m")
_LONGEST_NOTE = 1 << 20
_CTEST_BY_XUNIT = re.compile(r"projectroot(?:\.|$)")  # the class that the xUnit plugin gives an entry of Test.xml
_GTEST_NAME = re.compile(r"[\w/]+\.[\w/]*")
# By which ingest/formats/reader.py tells the runners' reports apart.
_ROOTS = {
    Runner.CTEST: ("testsuite", {"disabled": "0"}),
    Runner.GTEST: ("testsuites", {"name": "AllTests", "failures": "0"}),
    Runner.JUNIT: ("testsuite", {"errors": "0"}),
}


def copy_without_notes(log: Path, copy: Path) -> None:
    with log.open("rb") as source, copy.open("wb") as target:
        held = b""
        for chunk in inflated(source):
            text = held + chunk
            cut = text.rfind(b"\n") + 1 if len(text) < _LONGEST_NOTE else len(text)  # no note spans two lines
            target.write(_NOTE.sub(b"", text[:cut]))
            held = text[cut:]
        target.write(_NOTE.sub(b"", held))


def published_names(result: Element) -> set[str]:
    """The names of the reports that a junitResult.xml was made from."""
    suites = result.iterfind("suites/suite")
    return {PureWindowsPath(text_at(suite, "file")).name for suite in suites if suite.find("cases/case") is not None}


def write_reports(result: Element, folder: Path) -> list[Path]:
    """One report for each that a junitResult.xml was made from, so that two of the same tests stay two."""
    cases_by_report: dict[tuple[str, str], list[Element]] = defaultdict(list)
    for suite in result.iterfind("suites/suite"):
        cases_by_report[text_at(suite, "nodeId"), text_at(suite, "file")] += suite.findall("cases/case")
    written: list[Path] = []
    for cases in filter(None, cases_by_report.values()):
        written.append(folder / f"junitResult-{len(written) + 1}.xml")
        written[-1].write_bytes(etree.tostring(_report(cases), encoding="utf-8"))
    return written


def _report(cases: list[Element]) -> Element:
    """It is written as its runner would have, so that its tests are the ones that live CI sends."""
    runner = _runner_of(cases)
    root = etree.Element(*_ROOTS[runner])
    suite = etree.SubElement(root, "testsuite") if runner == Runner.GTEST else root
    for case in cases:
        name = case.findtext("testName", "")
        group = name if runner == Runner.CTEST else case.findtext("className", "")
        written = etree.SubElement(suite, "testcase", name=name, classname=group, time=case.findtext("duration", ""))
        status = _add_outcome(case, written)
        if runner == Runner.GTEST:
            written.set("status", "notrun" if status == "disabled" else "run")
        elif runner == Runner.CTEST or status == "disabled":
            written.set("status", status)
        for stream, tag in (("stdout", "system-out"), ("stderr", "system-err")):
            if printed := case.findtext(stream):
                etree.SubElement(written, tag).text = printed
    return root


def _runner_of(cases: list[Element]) -> Runner:
    """A plain `Suite.Case` is the same test whoever ran it. Only gtest's own marks need its rules for names."""
    if all(map(_is_ctest_entry, cases)):
        return Runner.CTEST
    names = [f"{case.findtext('className')}.{case.findtext('testName')}" for case in cases]
    has_marks = any("/" in name or "DISABLED_" in name for name in names)
    return Runner.GTEST if has_marks and all(map(_GTEST_NAME.fullmatch, names)) else Runner.JUNIT


def _is_ctest_entry(case: Element) -> bool:
    group = case.findtext("className", "")
    return group == case.findtext("testName") or bool(_CTEST_BY_XUNIT.match(group))


def _add_outcome(case: Element, written: Element) -> str:
    """Returns CTest's word for it."""
    details, trace = case.findtext("errorDetails"), case.findtext("errorStackTrace")
    for attempts, tag in (("flakyFailures", "flakyFailure"), ("rerunFailures", "rerunFailure")):
        for attempt in case.iterfind(f"{attempts}/*"):
            etree.SubElement(written, tag, message=text_at(attempt, "message")).text = text_at(attempt, "stackTrace")
    if details is not None or trace is not None:
        etree.SubElement(written, "failure", message=details or "").text = trace
        return "fail"
    if _was_disabled(case):
        return "disabled"
    if case.findtext("skipped") == "true":
        unexplained = "SKIP_RETURN_CODE" if _is_ctest_entry(case) else ""  # or it would count as unable to start
        etree.SubElement(written, "skipped", message=case.findtext("skippedMessage") or unexplained)
        return "notrun"
    return "run"


def _was_disabled(case: Element) -> bool:
    """Jenkins ignores the status that says so, and counts such a test as passed."""
    if text_at(case, "duration") not in ("0.0", "0"):
        return False
    names = f"/{text_at(case, 'className')}/{text_at(case, 'testName')}"
    return "/DISABLED_" in names or (_is_ctest_entry(case) and text_at(case, "stdout") == "Disabled")
