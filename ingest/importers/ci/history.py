"""Goes through a service's runs, and turns each job that ran tests into a run of its lane."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from analytics.wording import count
from ingest.importers.ci import results
from ingest.importers.ci.downloads import EXPIRED
from ingest.importers.ci.lanes import Assignment, assign_lanes
from ingest.importers.ci.records import CiRun, Ending, Job
from ingest.importers.ci.results import ResultFile
from ingest.importers.ci.selection import Selection
from ingest.importers.ci.web import RequestError
from ingest.importers.found import Candidates, Context, Finished, FoundRun, PassedOver
from ingest.importers.reading import LEFT_OVER, UNREADABLE
from ingest.importers.sending import printable
from ingest.importers.tree import Node
from lanewatch_client.job import shortened
from lanewatch_client.outbox import digest

MOST_FAILED_RUNS_IN_A_ROW = 3  # then the service is down, or the token lacks a permission
PROGRESS_SECONDS = 15
SAMPLES = 3  # a dry run takes a job to run no tests once this many of its passes have shown none

NO_TESTS = "the job shows no test results"
LOG_EXPIRED = "the job's log has expired"


@dataclass
class _Reading:
    """What became of one job."""

    job: Job
    assignment: Assignment
    reports: list[ResultFile] = field(default_factory=list)  # in its artifacts
    files: list[ResultFile] = field(default_factory=list)  # to be imported
    is_presumed: bool = False  # a dry run counts it unread
    is_partial: bool = False  # it may have left out tests that the job normally runs

    @property
    def kind(self) -> tuple[str, str]:
        """The same for this job in every run."""
        return self.job.group, self.job.name

    @property
    def has_results(self) -> bool:
        return bool(self.files) or self.is_presumed


@dataclass(frozen=True)
class _LastPass:
    tests: int
    had_reports: bool


class History:
    def __init__(self, selection: Selection, context: Context) -> None:
        self._selection, self._context = selection, context
        self._last_passes: dict[tuple[str, str], _LastPass] = {}
        # What a dry run's samples have shown.
        self._known_to_test: set[tuple[str, str]] = set()
        self._passes_without_tests: Counter[tuple[str, str]] = Counter()

    def find(self, runs: list[CiRun]) -> Iterator[FoundRun | PassedOver | Finished]:
        """Empties `runs`, to free each one's jobs. Raises RequestError if there is no point in going on."""
        # Another choice of jobs or lanes has to look at each run again.
        choice = digest(repr((self._selection.jobs, self._selection.lanes)))
        listed = len(runs)
        runs[:] = [run for run in runs if _key_of(run, choice) not in self._context.finished]
        if len(runs) < listed:
            self._context.say(f"An earlier import has dealt with {listed - len(runs):,} of them.")
        enough_failures, failures_in_a_row = min(len(runs), MOST_FAILED_RUNS_IN_A_ROW), 0
        progress_due = monotonic() + PROGRESS_SECONDS
        while runs:
            if monotonic() > progress_due:  # months of expired runs give the command nothing to count
                self._context.say(f"{count(len(runs), 'run')} of CI's left to look at.")
                progress_due = monotonic() + PROGRESS_SECONDS
            run = runs.pop(-1 if self._context.is_dry_run else 0)  # a dry run samples the newest
            try:
                with TemporaryDirectory(dir=self._context.scratch) as folder:
                    yield from self._read_run(run, Path(folder))
            except RequestError as error:
                failures_in_a_row = 0 if error.is_gone else failures_in_a_row + 1
                if error.is_rate_limit or failures_in_a_row >= enough_failures:
                    raise
                yield PassedOver(run.origin, f"it could not be fetched ({error}); import again to retry it")
                continue
            if run.has_ended:
                yield Finished(_key_of(run, choice))
            failures_in_a_row = 0

    def _read_run(self, run: CiRun, folder: Path) -> Iterator[FoundRun | PassedOver]:
        jobs = run.jobs() if run.has_ended else []
        if not run.has_ended:  # its jobs can show that too
            yield PassedOver(run.origin, "it is still running")
            return
        assignments = assign_lanes(jobs, self._selection)
        readings: list[_Reading] = []
        logs_are_kept = None
        for job in sorted(jobs, key=lambda job: (job.started, job.id)):
            reading = _Reading(job, assignments[job])
            if not reading.assignment.is_chosen:
                yield PassedOver(_origin(job), "--job leaves it out")
                continue
            readings.append(reading)
            if job.ending == Ending.NEVER_RAN:
                reading.is_partial = True
            elif job.ending == Ending.STOPPED:
                reading.is_partial = True
                yield PassedOver(_origin(job), "the job was cancelled or ran out of time")
            elif self._passes_without_tests[reading.kind] >= SAMPLES:
                yield PassedOver(_origin(job), NO_TESTS)
            elif reading.kind in self._known_to_test:
                logs_are_kept = run.keeps_log_of(job) if logs_are_kept is None else logs_are_kept
                reading.is_presumed = logs_are_kept
                if not logs_are_kept:
                    yield PassedOver(_origin(job), LOG_EXPIRED)
            else:
                yield from self._read_job(run, reading, readings, folder)
        yield from _found_runs(run, readings)

    def _read_job(
        self, run: CiRun, reading: _Reading, readings: Sequence[_Reading], folder: Path
    ) -> Iterator[PassedOver]:
        job = reading.job
        log_path = run.log_of(job, folder)
        from_log = results.read_log(log_path, _origin(job)) if log_path else PassedOver(_origin(job), LOG_EXPIRED)
        log = from_log if isinstance(from_log, ResultFile) else None

        found = list(_reports_of(run, job, readings, folder))
        left = [one for one in found if isinstance(one, PassedOver)]
        reading.reports = [one for one in found if isinstance(one, ResultFile)]
        has_lost_reports = any(one.reason.startswith((EXPIRED, UNREADABLE)) for one in left)
        self._choose_files(reading, log, has_lost_reports=has_lost_reports)
        yield from left
        if not reading.files:
            # A log that is gone or unreadable may have had tests.
            reading.is_partial |= isinstance(from_log, PassedOver)
            yield from_log if isinstance(from_log, PassedOver) else PassedOver(_origin(job), NO_TESTS)

        if not self._context.is_dry_run:
            return
        if reading.files:
            self._known_to_test.add(reading.kind)
        elif any(one.reason == LEFT_OVER for one in left):  # only the first sample has the others' reports to compare
            self._passes_without_tests[reading.kind] = SAMPLES
        elif job.ending == Ending.PASSED and from_log is None:
            self._passes_without_tests[reading.kind] += 1

    def _choose_files(self, reading: _Reading, log: ResultFile | None, *, has_lost_reports: bool) -> None:
        """A job that went wrong is held against its last pass, so that no test seems to be lost because of that."""
        has_failed, last_pass = reading.job.ending == Ending.FAILED, self._last_passes.get(reading.kind)
        reading.files = results.choose(reading.reports, log)
        if log and log in reading.files and has_failed and last_pass and not last_pass.had_reports:
            reading.files = [log]  # the further tests of reports that are uploaded only on failure are in no pass
        tests = len({name for file in reading.files for name in file.tests})
        if has_failed or has_lost_reports:  # a script stops at its first failing command
            reading.is_partial = tests < (last_pass.tests if last_pass else 1)
        elif tests:
            self._last_passes[reading.kind] = _LastPass(tests, bool(reading.reports))
        reading.is_partial |= any(file.is_cut_log for file in reading.files)


def _key_of(run: CiRun, choice: str) -> str:
    return f"{run.version} for {choice}"


def _reports_of(run: CiRun, job: Job, readings: Sequence[_Reading], folder: Path) -> Iterator[ResultFile | PassedOver]:
    before_it = [one for one in readings if one.job.ended <= job.started and one.job.name != job.name]
    earlier = [file for reading in before_it for file in reading.reports]
    for artifact in run.artifacts_of(job, folder):
        for found in [artifact] if isinstance(artifact, PassedOver) else results.read_artifact(artifact, folder):
            is_copy = isinstance(found, ResultFile) and results.is_of_another_job(found, job, earlier)
            yield PassedOver(found.origin, LEFT_OVER) if is_copy else found


def _found_runs(run: CiRun, readings: Sequence[_Reading]) -> Iterator[FoundRun]:
    # Where several jobs share a lane, one that falls short leaves the whole run short. The server counts shards itself.
    last_tries = {reading.kind: reading for reading in readings}.values()
    short_lanes = {one.assignment.lane for one in last_tries if one.is_partial and not one.assignment.shard}
    for reading in readings:
        if reading.has_results:
            job, files = reading.job, [Node(file.path, file.origin) for file in reading.files]
            yield FoundRun(
                origin=_origin(job),
                lane=reading.assignment.lane,
                fetch=None if reading.is_presumed else partial(_at_hand, files),
                run=job.run,
                job=str(job.id),
                job_name=shortened(job.name),
                attempt=job.attempt,
                shard=reading.assignment.shard,
                partial=reading.is_partial or reading.assignment.lane in short_lanes,
                url=job.url,
                started=job.started,
                ended=job.ended,
                **asdict(run.place_of(job)),
            )


def _at_hand(files: Candidates, _scratch: Path) -> list[Candidates]:
    return [files]


def _origin(job: Job) -> str:
    attempt = f", attempt {job.attempt}" if job.attempt and job.attempt > 1 else ""
    return f"{job.url} ({printable(job.name)}{attempt})"
