"""Which of a job's files are imported: the reports in its artifacts, or its log."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from analytics.outcomes import EXECUTED, RED
from ingest.formats.reader import read_report
from ingest.formats.records import RefusedError, Report
from ingest.importers.archives import NOT_A_REPORT
from ingest.importers.ci.records import Artifact, Job
from ingest.importers.found import PassedOver
from ingest.importers.reading import OTHER_CONTENT, UNREADABLE, began_before
from ingest.importers.tree import Node, files_in
from results.formats import Format, Runner

GITLAB_CUT = b"Job's log exceeded limit of "
CUT_NOTICE_BYTES = 1024  # from the log's end


@dataclass(eq=False)
class ResultFile:
    origin: str
    path: Path
    report: Report
    is_cut_log: bool = False

    @cached_property
    def tests(self) -> set[str]:
        return {reported.name for reported in self.report.names}

    @cached_property
    def tests_and_inner_cases(self) -> set[str]:
        return self.tests | {case.name for case in (self.report.inner.names if self.report.inner else ())}

    @cached_property
    def outcomes(self) -> set[tuple[str, int]]:
        """Of every attempt that ran or should have."""
        attempts = zip(self.report.names, self.report.outcomes, strict=True)
        return {(reported.name, outcome) for reported, outcome in attempts if outcome in (*EXECUTED, *RED)}

    @cached_property
    def timings(self) -> set[tuple[str, int, float]]:
        """They are the same in any copy of the report, and in one that it was merged into."""
        attempts = zip(self.report.names, self.report.outcomes, self.report.seconds, strict=True)
        return {(reported.name, outcome, seconds) for reported, outcome, seconds in attempts if seconds > 0}


def read_log(log: Path, origin: str) -> ResultFile | PassedOver | None:
    """None if it shows no tests."""
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - CUT_NOTICE_BYTES))
            is_cut = GITLAB_CUT in file.read()
            file.seek(0)
            report = read_report(file)
    except RefusedError as error:
        return None if str(error).startswith(OTHER_CONTENT) else PassedOver(origin, f"its log {UNREADABLE}: {error}")
    return ResultFile(origin, log, report, is_cut) if report.names else None


def read_artifact(artifact: Artifact, folder: Path) -> Iterator[ResultFile | PassedOver]:
    """Its files of results. A build folder also holds lists of tests, which need not be those that the job ran."""
    for node in files_in(Node(artifact.path, artifact.origin), folder):
        if isinstance(node, PassedOver):
            yield node
            continue
        try:
            with node.path.open("rb") as file:
                report = read_report(file, filename=node.path.name)
        except RefusedError as error:
            yield PassedOver(
                node.origin, NOT_A_REPORT if str(error).startswith(OTHER_CONTENT) else f"{UNREADABLE}: {error}"
            )
            continue
        if report.names and not report.format.is_inventory:
            kept = shutil.move(node.path, mkdtemp(dir=folder))
            yield ResultFile(node.origin, Path(kept), report)
        else:
            yield PassedOver(node.origin, NOT_A_REPORT)


def is_of_another_job(file: ResultFile, job: Job, earlier: Sequence[ResultFile]) -> bool:
    """Artifacts pass build folders from job to job, caches keep old ones, and some jobs gather the others' reports.

    `earlier` are the files of the run's other jobs that had ended when this one began.
    """
    started = file.report.started
    if started:
        if began_before(job.started, started.replace(tzinfo=started.tzinfo or UTC), zone_is_known=bool(started.tzinfo)):
            return True
        if all(started != other.report.started for other in earlier):
            return False
    return bool(file.timings) and not file.timings.difference(*(other.timings for other in earlier))


def choose(reports: Sequence[ResultFile], log: ResultFile | None) -> list[ResultFile]:
    """The reports, if they tell all that the log does. Otherwise the log, and only the reports of further tests.

    The log can have more: a binary that crashes writes no report, and a retry overwrites the failure before it.
    """
    files = [*reports, log] if log else reports
    ctest_names = {name for file in files if file.report.format.runner == Runner.CTEST for name in file.tests}
    reports = [report for report in reports if not _is_converted_from(ctest_names, report)]
    if not log:
        return list(reports)
    reported = {outcome for report in reports for outcome in report.outcomes}
    if reports and log.outcomes <= reported:
        return list(reports)
    return [log, *(report for report in reports if _has_further_tests(report, log))]


def _has_further_tests(report: ResultFile, log: ResultFile) -> bool:
    return any(name not in log.tests_and_inner_cases for name, _ in report.outcomes)


def _is_converted_from(ctest_names: set[str], file: ResultFile) -> bool:
    """Many projects turn Test.xml into JUnit, which puts a class before each name. The client sends ctest's own."""
    if file.report.format != Format.JUNIT or not ctest_names:
        return False
    alike = sum(any(name[start:] in ctest_names for start in _starts_of_parts(name)) for name in file.tests)
    return alike > min(len(file.tests), len(ctest_names)) / 2


def _starts_of_parts(name: str) -> list[int]:
    return [0, *(place + 1 for place, character in enumerate(name) if character == ".")]
