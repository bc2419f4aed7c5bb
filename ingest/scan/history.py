"""The commits that excluded a test, brought one back or changed a limit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from ingest.scan.git import Commit, Repository
from ingest.scan.project import Project
from ingest.scan.snapshot import locate
from ingest.scan.tree import ROOT, Tree
from ingest.scan.values import UNKNOWN, Site
from ingest.scan.verdicts import Ledger

Change = Literal["excluded", "returned", "dropped", "moved", "timeout"]


@dataclass(frozen=True)
class Event:
    commit: str
    at: str
    subject: str
    test: str
    change: Change
    file: str
    line: int
    condition: str
    old: float | None = None
    new: float | None = None


class History:
    def __init__(self, repository: Repository, flag: str) -> None:
        self._tree = Tree(repository)
        self._project, self._ledger = Project(self._tree, flag), Ledger(flag)
        self._excluded: dict[str, Event] = {}
        self._rules: dict[str, Site | None] = {}  # where each excluded test's rule is now
        self._limits: dict[str, tuple[float | None, Site | None] | None] = {}
        self._wholesale = False  # whether a rule has excluded tests without naming them

    def walk(self, commits: Iterable[Commit]) -> Iterator[Event]:
        for commit in commits:
            if self._tree.apply(commit.changes, self._wholesale or self._tree.filtered_by_flag):
                yield from self._events(commit)
        for name, first in sorted(self._excluded.items()):
            now = _event(commit, name, "moved", self._rules[name])
            if (now.file, now.line) != (first.file, first.line):
                yield now

    def _events(self, commit: Commit) -> Iterator[Event]:
        for name in sorted(self._ledger.update(self._project.evaluate())):
            if UNKNOWN not in name and ROOT not in name:
                yield from self._exclusion(commit, name)
                yield from self._timeout(commit, name)

    def _exclusion(self, commit: Commit, name: str) -> Iterator[Event]:
        verdict = self._ledger.verdict(name)
        if verdict.excluded:
            self._rules[name] = verdict.cause
            if name not in self._excluded:
                self._excluded[name] = _event(commit, name, "excluded", verdict.cause)
                self._wholesale = self._wholesale or not self._is_named(name)
                yield self._excluded[name]
        elif self._excluded.pop(name, None):
            yield _event(commit, name, "returned" if verdict.runs else "dropped", self._rules.pop(name))

    def _is_named(self, name: str) -> bool:
        """Whether a CMake file spells the name, or all but the suffix that a loop added."""
        return any(
            self._tree.mentions(name.rsplit("_", cut)[0]) for cut in range(3) if name.count("_") > cut - 1 + bool(cut)
        )

    def _timeout(self, commit: Commit, name: str) -> Iterator[Event]:
        old, new = self._limits.get(name), self._ledger.limit(name)
        self._limits[name] = new
        if old and new and old[0] != new[0]:
            yield _event(commit, name, "timeout", new[1] or old[1], old[0], new[0])


def _event(commit: Commit, test: str, change: Change, site: Site | None, *limits: float | None) -> Event:
    return Event(commit.id, commit.at, commit.subject, test, change, *locate(site), *limits)
