"""gtest's `--gtest_output=xml`, with or without `--gtest_list_tests`."""

import re
from functools import lru_cache

from analytics.outcomes import Outcome
from ingest.formats import gtest
from ingest.formats.builder import Builder
from ingest.formats.records import Format, Report
from ingest.formats.text import moment
from ingest.formats.xml_stream import Element, XmlStream
from results.naming import steady

_COLOUR_REMAINS = re.compile(r"(?<!\u241b)\[(?:0|1|(?:[01];)?[39][0-7])m(?!s\b|\])")  # gtest drops only the ESC


def read(document: XmlStream, *, listing: bool) -> Report:
    builder = Builder(Format.GTEST_LIST_XML if listing else Format.GTEST_XML)
    report, shared, duration = builder.report, builder.shared, builder.duration
    report.started = moment(document.root.get("timestamp"))
    steady_value = lru_cache(4096)(steady)
    # This loop sets the speed of ingest: it calls no Python function for a plain pass.
    add_name, add_outcome, add_seconds = report.names.append, report.outcomes.append, report.seconds.append
    passed = int(Outcome.PASSED)
    for batch in document.batches("testcase"):
        for case in batch:
            get = case.get
            suite = get(b"classname") or _suite(case)
            name = f"{suite}.{own}" if (own := get(b"name")) else gtest.nameless(suite)
            parameter = ""
            if "/" in name:
                value = get(b"value_param")
                parameter = shared[steady_value(value) if value else get(b"type_param")]
            add_name((name, "", parameter, "", 0, shared[get(b"file")], shared[get(b"line")], ""))
            add_seconds(duration(get(b"time")))
            if listing:
                add_outcome(gtest.listed_outcome(name))
            elif not len(case) and get(b"status") == "run" and get(b"result") != "skipped":
                add_outcome(passed)
            else:
                outcome, output = _result(case)
                add_outcome(outcome)
                builder.keep_output(output)
        builder.check()
    return gtest.finish(builder)


def _suite(case: Element) -> str:
    parent = case.getparent()
    return "" if parent is None else parent.get("name", "")


def _result(case: Element) -> tuple[Outcome, str]:
    if failures := [_message(failure) for failure in case.iterchildren("failure", "error")]:
        return Outcome.FAILED, "\n".join(failures)
    if case.get("status") == "notrun":
        return Outcome.DISABLED, ""
    skips = [gtest.skip_reason(_message(skip)) for skip in case.iterchildren("skipped")]
    if skips or "skipped" in (case.get("result"), case.get("status")):
        return Outcome.SKIPPED, "\n".join(skips)
    return Outcome.PASSED if case.get("status") == "run" else Outcome.NOT_RUN, ""


def _message(element: Element) -> str:
    return _COLOUR_REMAINS.sub("", element.text or element.get("message", ""))
