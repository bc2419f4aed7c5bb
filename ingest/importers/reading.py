"""Picks out a found run's reports, and packs them for the server.

The server parses every report. So here one that is plainly a whole XML report is taken on sight, and only the rest are
parsed. A dry run has no server, and parses them all.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import IO, NamedTuple

import xxhash
import zstandard

from ingest.formats.reader import read_report
from ingest.formats.records import RefusedError, Report
from ingest.formats.streams import decoded, inflated
from ingest.importers import archives
from ingest.importers.found import Candidates, FoundRun, PassedOver
from ingest.importers.parcels import MOST_FILES
from ingest.importers.tree import Node, files_in
from lanewatch_client import glance
from lanewatch_client.several_runs import Glance, sign_of_several_runs

NO_RESULTS = "holds no test results"
SEVERAL_RUNS = "holds several runs or lanes: give it as PATH, or tell them apart with --pattern"
TOO_MANY_FILES = f"holds more than the limit of {MOST_FILES:,} reports"
LEFT_OVER = "the report was written by another job, or before this one"
UNREADABLE = "cannot be read"
UNKNOWN_PACKING = "packed in a way that is not read: use zip, tar, gzip, bzip2 or xz"

CLOCK_ERROR = timedelta(minutes=10)  # of a runner
FURTHEST_TIME_ZONE = timedelta(hours=14)

# How the readers' refusals begin when a file was never meant as a report.
OTHER_CONTENT = ("not a result file", "the file holds no test results", "empty file")
_XML_KINDS = (glance.CTEST_XML, glance.JUNIT_XML)
_REPORT_KINDS = (*_XML_KINDS, glance.GTEST_JSON)  # not logs, which mostly repeat one of these
_NAMED_AS_A_REPORT = re.compile(r"\.(?:xml|json)(?:\.gz)?$", re.IGNORECASE)
_OTHERWISE_PACKED = re.compile(r"\.(?:zst|tzst|7z|rar)$", re.IGNORECASE)
_XML_ENDINGS = (b"</Site>", b"</testsuites>", b"</testsuite>")
# A file that is too large is a program or a dump.
_HIDES_NO_REPORT = (archives.NOT_A_REPORT, archives.LINK, archives.TOO_LARGE)
_TAIL_BYTES = 100
_MOST_NULS_IN_TEXT = 100  # in a file's first chunk


class PackedFile(NamedTuple):
    name: str
    digest: str  # as the server takes it
    offset: int  # in the run's `packed`
    length: int
    kind: str  # as lanewatch_client.glance tells them
    holds_results: bool  # and not an inventory or coverage
    started: datetime | None


@dataclass
class ReadRun:
    found: FoundRun
    packed: Path  # a temporary file with each report compressed
    files: list[PackedFile] = field(default_factory=list)
    lacks_a_report: bool = False  # one was damaged, so the run proves no test absent

    @property
    def results(self) -> list[PackedFile]:
        return [file for file in self.files if file.holds_results]


class Reader:
    def __init__(self, scratch: Path, pass_over: Callable[[PassedOver], None], *, parses_all: bool) -> None:
        self._scratch, self._pass_over, self._parses_all = scratch, pass_over, parses_all
        self._compressor = zstandard.ZstdCompressor(level=1)

    def read(self, found: FoundRun) -> ReadRun | None:
        """None if it is passed over. Otherwise the caller deletes its `packed` file."""
        if not found.fetch:
            return self._pack(found, ())[0]
        explained = False
        with TemporaryDirectory(dir=self._scratch) as folder:
            for candidates in found.fetch(Path(folder)):
                if isinstance(candidates, PassedOver):
                    self._pass_over(candidates)
                    explained = True
                    continue
                run, left_out = self._pack(found, candidates)
                for passed_over in left_out:
                    self._pass_over(passed_over)
                if run.results:
                    return self._unless_unfit(run)
                run.packed.unlink()
                explained |= any(one.origin == found.origin for one in left_out)
        if not explained:
            self._pass_over(PassedOver(found.origin, NO_RESULTS))
        return None

    def _unless_unfit(self, run: ReadRun) -> ReadRun | None:
        if len(run.files) > MOST_FILES:
            self._pass_over(PassedOver(run.found.origin, TOO_MANY_FILES))
        elif run.found.may_be_several and (sign := sign_of_several_runs(_glances(run))):
            self._pass_over(PassedOver(f"{run.found.origin}, where {sign}", SEVERAL_RUNS))
        else:
            return run
        run.packed.unlink()
        return None

    def _pack(self, found: FoundRun, candidates: Candidates) -> tuple[ReadRun, list[PassedOver]]:
        left_out = []
        with NamedTemporaryFile(dir=self._scratch, delete=False) as packed:
            run = ReadRun(found, Path(packed.name))
            for candidate in candidates:
                node = Node(candidate, f"{found.origin}/{candidate.name}") if isinstance(candidate, Path) else candidate
                for file in files_in(node, self._scratch):
                    if isinstance(file, PassedOver):
                        left_out.append(file)
                        run.lacks_a_report |= file.reason not in _HIDES_NO_REPORT
                    elif reason := self._add(file, run, packed):
                        left_out.append(PassedOver(file.origin, reason))
        return run, left_out

    def _add(self, file: Node, run: ReadRun, packed: IO[bytes]) -> str:
        """The reason why it was not added, or ""."""
        if _OTHERWISE_PACKED.search(file.path.name):
            return UNKNOWN_PACKING
        if not archives.may_hold_reports(file.path.name):
            return archives.NOT_A_REPORT
        head, offset = "", packed.tell()
        try:
            head = _head_of(file.path)
            if head.count("\0") > _MOST_NULS_IN_TEXT:
                return archives.NOT_A_REPORT
            if _is_left_over(head, run.found):
                return LEFT_OVER
            run.files.append(self._packed_file(file, head, packed))
        except (RefusedError, PermissionError, FileNotFoundError) as error:  # Jenkins deletes old builds as it goes
            packed.seek(offset)
            packed.truncate()
            # A file that is empty, or shows nothing at all, has only its name to tell what it was meant to be.
            is_a_blank_report = not head and bool(_NAMED_AS_A_REPORT.search(file.path.name))
            if str(error).startswith(OTHER_CONTENT) and not is_a_blank_report:
                return archives.NOT_A_REPORT
            run.lacks_a_report |= is_a_blank_report or glance.kind_of(head) in _REPORT_KINDS
            return f"{UNREADABLE}: {error.strerror if isinstance(error, OSError) else error}"
        return ""

    def _packed_file(self, file: Node, head: str, packed: IO[bytes]) -> PackedFile:
        """Appends it to `packed`. Raises RefusedError if it is no sound report."""
        kind, offset = glance.kind_of(head), packed.tell()
        on_sight = kind in _XML_KINDS and not self._parses_all and not _may_be_a_listing(head)
        report = None if on_sight else _parsed(file.path)
        digest, tail = self._compress(file.path, packed)
        if on_sight and not tail.rstrip().endswith(_XML_ENDINGS):
            report = _parsed(file.path)
        holds_results = not report or (report.coverage is None and not report.format.is_inventory)
        started = glance.start_of(head, kind)
        if not started and report and report.started:
            started = report.started.replace(tzinfo=report.started.tzinfo or UTC)
        return PackedFile(file.origin, digest, offset, packed.tell() - offset, kind, holds_results, started)

    def _compress(self, path: Path, packed: IO[bytes]) -> tuple[str, bytes]:
        """Returns the content's digest, and its last bytes."""
        compressor, digest, tail = self._compressor.compressobj(), xxhash.xxh3_128(), b""
        with path.open("rb") as content:
            for chunk in inflated(content):
                digest.update(chunk)
                packed.write(compressor.compress(chunk))
                tail = tail[-_TAIL_BYTES:] + chunk[-_TAIL_BYTES:]
        packed.write(compressor.flush())
        return digest.hexdigest(), tail


def began_before(job_start: datetime, report_start: datetime, *, zone_is_known: bool) -> bool:
    """Whether a report is surely older than the job that kept it. Workspaces and caches hold on to old ones."""
    return report_start < job_start - (CLOCK_ERROR if zone_is_known else CLOCK_ERROR + FURTHEST_TIME_ZONE)


def _is_left_over(head: str, found: FoundRun) -> bool:
    """Only CI's own record, which has an end too, is exact enough to tell."""
    if not found.started or not found.ended or (kind := glance.kind_of(head)) not in _REPORT_KINDS:
        return False
    started = glance.start_of(head, kind)
    return started is not None and began_before(found.started, started, zone_is_known=kind == glance.CTEST_XML)


def _head_of(path: Path) -> str:
    with path.open("rb") as content:
        return next(decoded(inflated(content)), "")


def _may_be_a_listing(head: str) -> bool:
    """gtest's list of tests has the root of its results, and no times."""
    return " time=" not in head and "<StartTestTime>" not in head


def _parsed(path: Path) -> Report:
    with path.open("rb") as content:
        return read_report(content, filename=path.name)


def _glances(run: ReadRun) -> Iterator[Glance]:
    for file in run.results:
        started = file.started or glance.moment_in(file.name)
        yield Glance(file.name, file.kind, started, partial(_sample, run.packed, file))


def _sample(packed: Path, file: PackedFile) -> str:
    with packed.open("rb") as content:
        content.seek(file.offset)
        with zstandard.ZstdDecompressor().stream_reader(content.read(file.length)) as reader:
            return reader.read(glance.SAMPLED_CHARACTERS).decode(errors="replace")
