"""Sends reports that something else has produced."""

from __future__ import annotations

import glob
import json
import os
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from lanewatch_client import coverage, job
from lanewatch_client.build import CACHE_FILE, describe_build
from lanewatch_client.build_folder import MEMORY_CHECK, TEST, TOP_FILE, Step, Written, newest
from lanewatch_client.case_sources import add_sources
from lanewatch_client.codeowners import has_codeowners, send_codeowners
from lanewatch_client.console import ClientError, command, count, say, tally
from lanewatch_client.ctest_program import CtestProgram
from lanewatch_client.lanes import memory_check_lane
from lanewatch_client.one_run import refuse_several_runs
from lanewatch_client.outbox import FILES_A_REQUEST, Outbox
from lanewatch_client.process import as_exit_code
from lanewatch_client.server import Server

CLOCK_SLACK_SECONDS = 2
EMPTY_LOG_BYTES = 200  # merely listing tests writes a log too
NUMBERING_BYTES = 30  # a log starts each attempt with "12/345 Test: NAME"


def add_arguments(parser: ArgumentParser) -> None:
    job.add_arguments(parser)
    parser.add_argument("--trial", action="store_true", help="a run of excluded tests, as evidence for their return")
    parser.add_argument("--partial", action="store_true", help="only a chosen subset of the tests ran")
    parser.add_argument("--one-run", action="store_true", help="the reports are one run, though they look like several")
    parser.add_argument("--timeout", metavar="SECONDS", help="the limit of tests that set none")
    parser.add_argument("--exit-code", type=int, metavar="N", help="the runner's, for the verdict to heed")
    parser.add_argument("--root", metavar="FOLDER", help="where the checkout was when coverage was measured")
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="a report, a glob or a build folder; none sends only what was kept"
    )


@command
def run(arguments: Namespace) -> int:
    outbox = Outbox(Server(arguments.url, arguments.project))
    if not arguments.paths:
        if not outbox.send_kept():
            raise ClientError("Nothing was sent. Name a report, a glob or a build folder.")
        return 1 if outbox.lost else 0

    paths = list(dict.fromkeys(path for pattern in arguments.paths for path in _matches(pattern)))
    build = describe_build(paths[0])
    query = job.query_for(arguments, build, runs_the_tests=False)
    if root := arguments.root or coverage.checkout_root(build.source):
        query["root"] = str(Path(root).resolve()) if Path(root).is_dir() and not Path(root).is_absolute() else root
    query.update({flag: "1" for flag in ("trial", "partial") if getattr(arguments, flag)})
    if arguments.timeout:
        query["timeout"] = arguments.timeout
    with TemporaryDirectory(prefix="lanewatch-") as scratch:
        reports = _Reports(Path(scratch), not_before=0 if arguments.committed else _commit_time(query))
        for path in paths:
            reports.add(path)
        if not arguments.one_run and not arguments.trial:
            refuse_several_runs(reports.by_step.get(TEST, ()))
        for step, files in reports.by_step.items():
            own = dict(query)
            if step is MEMORY_CHECK:
                own["lane"] = memory_check_lane(query["lane"])
            if arguments.exit_code is not None and step is reports.last_step:
                own["exit_code"] = str(as_exit_code(arguments.exit_code))
            _send(outbox, files, own)
    send_codeowners(outbox, query, build.source)
    if outbox.lost:
        return 1
    outbox.send_kept()
    return 0


def _send(outbox: Outbox, files: Sequence[Path], query: dict[str, str]) -> None:
    if len(files) > FILES_A_REQUEST and not {"run", "commit", "started"} & set(query):
        query["run"] = os.urandom(16).hex()  # nothing else would make several requests one run
    megabytes = sum(file.stat().st_size for file in files) / 1e6
    say(f"Uploading {count(len(files), 'file')}, {megabytes:.1f} MB.")
    for receipt in outbox.send(files, query):
        say(_summary(receipt))


def _summary(receipt: Mapping[str, Any]) -> str:
    contents = count(receipt["tests"], "test") if receipt["tests"] else tally(receipt["counts"])
    if receipt.get("lines"):
        contents = f"{receipt['covered']:,} of {count(receipt['lines'], 'line')} covered"
    return f"{receipt['filename']}: {contents}{', sent before' if receipt['state'] == 'repeat' else ''}"


class _Reports:
    """The files to send. A build folder's memory check goes apart, with an inventory for its own lane."""

    def __init__(self, scratch: Path, not_before: float) -> None:
        self.scratch, self.not_before = scratch, not_before
        self.by_step: dict[Step, list[Path]] = {}
        self._last_written: dict[Step, float] = {}

    @property
    def last_step(self) -> Step:
        """The one that an exit code is taken to come from."""
        return max(self._last_written, key=self._last_written.__getitem__, default=TEST)

    def add(self, path: Path) -> None:
        if path.is_dir():
            self._add_build(path)
        else:
            self._add(TEST, [path], path)

    def _add_build(self, build: Path) -> None:
        found = {step: written for step in (TEST, MEMORY_CHECK) if (written := newest(build, step))}
        covering = coverage.parts_in(build)
        if not found and not covering:
            raise ClientError(f"{build} has no Testing/*/Test.xml. Run `ctest -T Test` there, or name the reports.")
        fresh = {step: written for step, written in found.items() if not self._is_stale(step, written)}
        stale = [written.report for step, written in found.items() if step not in fresh]
        if covering and self._is_stale_coverage(covering[0], found.get(TEST)):
            stale.append(covering[0])
            covering = []
        complaints = [f"{one} is older than the commit or than ctest's last run, so it was not sent." for one in stale]
        if not fresh and not covering:
            raise ClientError(" ".join(complaints))
        for complaint in complaints:
            say(complaint)

        inventory = _inventory(build, self.scratch) if fresh else []
        for step, written in fresh.items():
            files = [*inventory, *written.reports(self.scratch)]
            if step is TEST and _shows_retries(written.log):
                files.append(written.log)
            self._add(step, files, written.report)
        if covering:
            self.by_step.setdefault(TEST, []).extend(covering)

    def _add(self, step: Step, files: Sequence[Path], report: Path) -> None:
        self.by_step.setdefault(step, []).extend(files)
        self._last_written[step] = max(self._last_written.get(step, 0), report.stat().st_mtime)

    def _is_stale_coverage(self, summary: Path, tests: Written | None) -> bool:
        """ctest keeps a tag for many runs, so the coverage under it may be of earlier tests."""
        tested = tests.report.stat().st_mtime if tests else 0
        return summary.stat().st_mtime < max(self.not_before, tested) - CLOCK_SLACK_SECONDS

    def _is_stale(self, step: Step, written: Written) -> bool:
        other_logs = [
            one.stat() for one in written.log.parent.glob(f"Last{step.report}[._]*log*") if one != written.log
        ]
        later_runs = [log.st_mtime for log in other_logs if log.st_size > EMPTY_LOG_BYTES]
        return written.report.stat().st_mtime < max([self.not_before, *later_runs]) - CLOCK_SLACK_SECONDS


def _matches(pattern: str) -> list[Path]:
    """Windows' shells expand no globs."""
    found = [pattern] if os.path.lexists(pattern) else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207 - Path.glob takes no absolute pattern
    if not found:
        raise ClientError(f"Nothing matches {pattern}.")
    return [Path(os.path.normpath(path)) for path in found]


def _commit_time(query: Mapping[str, str]) -> float:
    """0 if it is unknown, or if this machine's clock is behind it: then every file here looks older."""
    committed = datetime.fromisoformat(query["committed"]).timestamp() if "committed" in query else 0
    return committed if committed <= time.time() else 0


def _shows_retries(log: Path) -> bool:
    if not log.is_file():
        return False
    with log.open("rb") as lines:
        starts = Counter(line for line in lines if line[:1].isdigit() and b" Test: " in line[:NUMBERING_BYTES])
    return max(starts.values(), default=0) > 1


def _inventory(build: Path, scratch: Path) -> list[Path]:
    cache = build / CACHE_FILE
    # Which of several configurations was tested is not known, and a wrong list would show false exclusions.
    has_several_configurations = cache.is_file() and b"\nCMAKE_CONFIGURATION_TYPES:" in cache.read_bytes()
    if has_several_configurations or not (build / TOP_FILE).is_file():
        return []
    inventory = Path(mkdtemp(dir=scratch), "inventory.json")
    try:
        ctest = CtestProgram(build, scratch)
        listing = ctest.listing([])
        if has_codeowners(describe_build(build).source):
            add_sources(listing["tests"], {test["name"] for test in listing["tests"]}, ctest.env, scratch)
        inventory.write_text(json.dumps(listing))
    except (ClientError, OSError) as error:
        say(f"Sending no inventory: {error}")
        return []
    return [inventory]
