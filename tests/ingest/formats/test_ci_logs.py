"""What GitHub Actions and GitLab CI add to a job's log changes nothing that is read from it."""

import io
import re

import pytest

from ingest.formats.reader import read_report
from tests.ingest.corpus import sample

GITHUB, GITLAB = "2025-03-01T03:00:00.1234567Z ", "2025-03-01T03:00:00.123456Z 01O "


def read(text):
    report = read_report(io.BytesIO(text.encode()))
    return report.names, report.outcomes, report.outputs, report.cut_short


@pytest.mark.parametrize("name", ["ctest-4.5-until-pass-console.txt", "ctest-4.5-verbose-console.txt"])
@pytest.mark.parametrize(
    ("time", "where", "addition"),
    [
        (GITHUB, r"^(?=.*Start +2:)", "\ufeff"),
        (GITHUB, r"(?=Test project)", "##[group]"),
        (GITHUB, r"(?<=Z )(?=.*(\*\*\*|tests failed))", "##[error]"),
        (GITHUB, r"(?=Test project)", "Running the tests... "),
        (GITLAB, r"(?=Test project)", "\x1b[0Ksection_start:1740798000:tests[collapsed=true]\r\x1b[0K"),
    ],
)
def test_marks_within_the_log(name, time, where, addition):
    console = sample(name).decode()
    log = "".join(time + line for line in console.splitlines(keepends=True))
    marked = re.sub(where, addition, log, flags=re.MULTILINE)
    assert marked != log
    assert read(marked) == read(console)
