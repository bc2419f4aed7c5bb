"""Small reports in the runners' own formats. A result is `name: outcome` or `name: (outcome, seconds, output)`."""

import json
from xml.sax.saxutils import escape, quoteattr

CTEST_STATES = {
    "passed": ("passed", {}),
    "failed": ("failed", {"Exit Code": "Failed"}),
    "timeout": ("failed", {"Exit Code": "Timeout"}),
    "crashed": ("failed", {"Exit Code": "SEGFAULT"}),
    "skipped": ("notrun", {"Completion Status": "SKIP_RETURN_CODE=77"}),
    "disabled": ("notrun", {"Completion Status": "Disabled"}),
    "not_run": ("notrun", {"Completion Status": "Unable to find executable"}),
}


def _spelled_out(results):
    for name, result in results.items():
        given = (result,) if isinstance(result, str) else result
        yield name, *given, *(1.0, "")[len(given) - 1 :]


def ctest_xml(results, started=None, **site):
    """A name may be `(directory, name)`."""
    tests = []
    for name, outcome, seconds, output in _spelled_out(results):
        directory, name = (".", name) if isinstance(name, str) else name
        status, facts = CTEST_STATES[outcome]
        facts = facts if status == "notrun" else facts | {"Execution Time": seconds, "Completion Status": "Completed"}
        measured = "".join(
            f'<NamedMeasurement name="{k}"><Value>{v}</Value></NamedMeasurement>' for k, v in facts.items()
        )
        tests.append(
            f'<Test Status="{status}"><Name>{escape(name)}</Name><Path>{directory}</Path><Results>{measured}'
            f"<Measurement><Value>{escape(output)}</Value></Measurement></Results></Test>"
        )
    attributes = "".join(f" {key}={quoteattr(value)}" for key, value in site.items())
    start = f"<StartTestTime>{started.timestamp():.0f}</StartTestTime>" if started else ""
    return f"<Site{attributes}><Testing>{start}{''.join(tests)}</Testing></Site>".encode()


def gtest_xml(results, timestamp="2026-03-01T10:00:00", attributes=None):
    """`attributes` gives a case's further XML attributes, such as type_param, by its name."""
    cases = []
    for name, outcome, seconds, output in _spelled_out(results):
        suite, case = name.split(".")
        more = "".join(f" {key}={quoteattr(value)}" for key, value in (attributes or {}).get(name, {}).items())
        child = {"failed": "failure", "skipped": "skipped"}.get(outcome)
        cases.append(
            f'<testsuite name="{suite}"><testcase name="{case}" classname="{suite}" time="{seconds}"{more}'
            f' status="{"notrun" if outcome == "disabled" else "run"}"'
            f' result="{"skipped" if outcome == "skipped" else "completed"}">'
            + (f"<{child} message={quoteattr(output)}>{escape(output)}</{child}>" if child else "")
            + "</testcase></testsuite>"
        )
    return f'<testsuites name="AllTests" failures="0" timestamp="{timestamp}">{"".join(cases)}</testsuites>'.encode()


def ctest_inventory(limits):
    """`name: TIMEOUT or None`."""
    tests = [
        {"name": name, "command": ["t"], "properties": [{"name": "TIMEOUT", "value": limit}] if limit else []}
        for name, limit in limits.items()
    ]
    return json.dumps({"kind": "ctestInfo", "tests": tests, "version": {"major": 1, "minor": 0}}).encode()


ONE_OF_EACH = gtest_xml({"Gemm.Half": "passed", "Gemm.Float": "failed"})
