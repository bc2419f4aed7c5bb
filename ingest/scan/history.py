"""The commits that excluded a test, brought one back or changed a limit."""

import gc
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from ingest.scan.git import Commit, Repository
from ingest.scan.project import Project
from ingest.scan.snapshot import locate
from ingest.scan.tree import ROOT, Tree
from ingest.scan.values import UNKNOWN, Site
from ingest.scan.verdicts import Ledger, Limit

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
        self._limits: dict[str, tuple[Limit | None, Limit | None]] = {}
        self._unnamed: set[str] = set()  # excluded tests that no CMake file spells, so that a new file may join them

    def walk(self, commits: Iterable[Commit]) -> Iterator[Event]:
        gc.set_threshold(50_000, 20, 100)  # the kept results are many and long-lived: seldom worth a search for cycles
        for commit in commits:
            if self._tree.apply(commit.changes, bool(self._unnamed) or self._tree.filtered_by_flag):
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
                if not self._is_named(name, self._excluded[name]):
                    self._unnamed.add(name)
                yield self._excluded[name]
        elif self._excluded.pop(name, None):
            self._unnamed.discard(name)
            yield _event(commit, name, "returned" if verdict.runs else "dropped", self._rules.pop(name))

    def _is_named(self, name: str, event: Event) -> bool:
        """Whether the CMake files spell the name, or its rule spells what a loop derived it from."""
        lines = self._tree.sources.get(f"{ROOT}/{event.file}", b"").decode(errors="replace").split("\n")
        words = re.findall(r"[\w.-]{5,}", "".join(lines[event.line - 1 : event.line]))
        return any(word in name for word in words) or self._tree.mentions(name)

    def _timeout(self, commit: Commit, name: str) -> Iterator[Event]:
        old_on, old_off = self._limits.get(name, (None, None))
        on, off = self._limits[name] = self._ledger.limit(name, True), self._ledger.limit(name, False)
        # Like is compared with like: a test that the flag removes has a limit only with the flag off.
        old, new = (old_on, on) if old_on and on else (old_off, off)
        if old and new and old.settled and new.settled and old.seconds != new.seconds:
            yield _event(commit, name, "timeout", new.site or old.site, old.seconds, new.seconds)


def _event(commit: Commit, test: str, change: Change, site: Site | None, *limits: float | None) -> Event:
    return Event(commit.id, commit.at, commit.subject, test, change, *locate(site), *limits)
