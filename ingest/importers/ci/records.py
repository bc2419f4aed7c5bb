"""Runs and jobs, in terms that fit both services."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple, Protocol

from ingest.importers.found import PassedOver


class Ending(Enum):
    PASSED = auto()
    FAILED = auto()
    STOPPED = auto()  # from outside, which kills the tests that are running
    NEVER_RAN = auto()


@dataclass(frozen=True, kw_only=True)
class Job:
    """One try of a job."""

    id: int
    name: str  # as CI shows it
    group: str  # its workflow, or the job that started its child pipeline. Names are unique only within a group.
    run: str
    attempt: int | None  # GitLab numbers none
    ending: Ending
    started: datetime
    ended: datetime
    url: str


@dataclass(frozen=True, kw_only=True)
class Place:
    """What a job tested, spelled as lanewatch_client/ci.py and checkout.py spell it."""

    commit: str
    branch: str
    pr: str = ""
    pr_head: str = ""
    base: str = ""
    parents: tuple[str, ...] = ()
    committed: datetime | None = None


class Artifact(NamedTuple):
    origin: str
    path: Path  # a file, a folder or an archive


class CiRun(Protocol):
    """A workflow run, or a pipeline with its children. Methods may raise `web.RequestError`."""

    origin: str
    version: str  # its id, and what changes when a job is run again
    has_ended: bool

    def jobs(self) -> list[Job]:
        """Each try once."""

    def keeps_log_of(self, job: Job) -> bool:
        """Without downloading it."""

    def log_of(self, job: Job, folder: Path) -> Path | None:
        """None if it is gone. `folder` is the same for all of a run's jobs."""

    def artifacts_of(self, job: Job, folder: Path) -> Iterator[Artifact | PassedOver]: ...

    def place_of(self, job: Job) -> Place:
        """It is more exact after `log_of`."""
