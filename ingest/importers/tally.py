"""What an import has done so far, and how that is shown."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ingest.importers.dating import DatedRun
from ingest.importers.found import PassedOver
from lanewatch_client.console import count, say

PROGRESS_SECONDS = 3
EXAMPLES = 5  # of each reason for passing something over
KNOWN = {"imported": "Imported before", "live": "Sent by CI already"}


@dataclass
class _Run:
    commit: str
    branch: str
    started: datetime | None
    reports: int = 0


class Tally:
    def __init__(self) -> None:
        self.known = Counter[str]()  # by the keys of KNOWN
        self._lanes: dict[str, dict[str, _Run]] = defaultdict(dict)  # each lane's runs, by id
        self._passed_over = Counter[str]()  # by reason
        self._examples: dict[str, list[str]] = defaultdict(list)
        self._shown_at = time.monotonic()

    @property
    def runs(self) -> int:
        return sum(map(len, self._lanes.values()))

    def add(self, dated: DatedRun, key: str) -> None:
        found = dated.run.found
        branch = "pull requests" if found.pr else found.branch or "no branch"
        run = _Run(found.commit, branch, dated.date)
        self._lanes[found.lane].setdefault(key, run).reports += len(dated.run.files)

    def take_back(self, refused: Mapping[str, str]) -> None:
        """A report that was sent, and that the server could not read."""
        self.pass_over(PassedOver(refused["filename"], f"cannot be read: {refused['error']}"))
        runs = self._lanes[refused["lane"]]
        if run := runs.get(refused["run"]):
            run.reports -= 1
            if not run.reports:
                del runs[refused["run"]]

    def pass_over(self, one: PassedOver) -> None:
        self._passed_over[one.reason] += 1
        if len(self._examples[one.reason]) < EXAMPLES:
            self._examples[one.reason].append(one.origin)

    def show_progress(self, doing: str) -> None:
        """A plain line every few seconds, which suits a log as well as a terminal."""
        if time.monotonic() - self._shown_at >= PROGRESS_SECONDS:
            self._shown_at = time.monotonic()
            known = f", {self.known.total():,} there already" if self.known else ""
            say(f"{count(self.runs, 'run')} so far{known}. {doing}")

    def lines(self, verb: str) -> Iterator[str]:
        yield f"{verb} {count(self.runs, 'run')}{':' if self.runs else '.'}"
        yield from (f"  {lane}: {_described(runs.values())}" for lane, runs in sorted(self._lanes.items()) if runs)
        if any(not run.started for runs in self._lanes.values() for run in runs.values()):
            yield "Runs with no date go in the order of their names. --pattern or --manifest can give dates."
        for kind, jobs in self.known.items():
            yield f"{KNOWN[kind]}: {jobs:,}."
        if self._passed_over:
            yield "Passed over:"
        for reason, number in self._passed_over.most_common():
            yield f"  {number:,} {reason}"
            yield from (f"      {origin}" for origin in self._examples[reason])
            if number > EXAMPLES:
                yield f"      and {number - EXAMPLES:,} more"


def _described(runs: Collection[_Run]) -> str:
    parts = [count(len(runs), "run")]
    if all(run.reports for run in runs):  # a dry run reads only a sample of a CI service's
        parts.append(count(sum(run.reports for run in runs), "report"))
    if dates := [run.started for run in runs if run.started]:
        parts.append(f"{min(dates):%Y-%m-%d} to {max(dates):%Y-%m-%d}")
    if len(dates) < len(runs):
        parts.append(f"{len(runs) - len(dates):,} with no date")
    parts.append(count(len({run.commit for run in runs} - {""}), "commit"))
    branches = Counter(run.branch for run in runs)
    busiest = [f"{branch} {number:,}" for branch, number in branches.most_common(EXAMPLES)]
    return f"{', '.join(parts)} ({', '.join(busiest)}{', ...' if len(branches) > EXAMPLES else ''})"


def findings_lines(outcome: Mapping[str, Any]) -> Iterator[str]:
    """`outcome` is the server's account of the import."""
    for kind, found in outcome["found"].items():
        yield f"{kind.capitalize()}: {count(found['tests'], 'test') if found['tests'] else 'none'}"
        yield from (f"  {one['test']} on {one['lane']}: {one['summary']}" for one in found["first"])
    yield from outcome["notes"]
