"""When an imported run began. No clock, time zone or file date of the importing machine has a say."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from typing import NamedTuple

from ingest.importers.reading import PackedFile, ReadRun
from lanewatch_client.glance import moment_in
from lanewatch_client.several_runs import LONGEST_JOB

BESIDE_A_NEIGHBOUR = timedelta(milliseconds=1)


class DatedRun(NamedTuple):
    run: ReadRun
    started: datetime | None  # None where no run of its lane has a date. The server places those.
    is_undated: bool = False  # `started` only gives it a place in the order

    @property
    def date(self) -> datetime | None:
        return None if self.is_undated else self.started


def date_of(run: ReadRun) -> datetime | None:
    """The source's word, else the reports' own time, else a date in a name."""
    own = min((file.started for file in newest_reports(run, LONGEST_JOB) if file.started), default=None)
    if stated := run.found.started:
        is_only_a_day = stated.time() == time.min
        return own if own and is_only_a_day and own.date() == stated.date() else stated
    names = (run.found.origin, *(file.name for file in run.results))
    return own or next(filter(None, map(moment_in, names)), None)


def newest_reports(run: ReadRun, span: timedelta) -> list[PackedFile]:
    """Those that began within this span of the last. An older one may be left over from an earlier run."""
    starts = [(file.started, file) for file in run.results if file.started]
    newest = max((started for started, _ in starts), default=None)
    return [file for started, file in starts if newest and newest - started <= span]


@dataclass
class LaneOrder:
    """Places a lane's runs that have no date by the order in which they are found."""

    last: datetime | None = None
    waiting: list[ReadRun] = field(default_factory=list)  # undated, and found before any that has a date

    def add(self, run: ReadRun) -> Sequence[DatedRun]:
        """The runs that now have a place."""
        if started := date_of(run):
            before = [
                DatedRun(one, started - (len(self.waiting) - number) * BESIDE_A_NEIGHBOUR, is_undated=True)
                for number, one in enumerate(self.waiting)
            ]
            self.last, self.waiting = started, []
            return [*before, DatedRun(run, started)]
        if self.last:
            self.last += BESIDE_A_NEIGHBOUR
            return [DatedRun(run, self.last, is_undated=True)]
        self.waiting.append(run)
        return []

    def finish(self) -> Sequence[DatedRun]:
        """For a lane in which no run had a date."""
        return [DatedRun(run, None, is_undated=True) for run in self.waiting]
