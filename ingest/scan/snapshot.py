"""The tests that a flag excludes at one commit."""

import re
from dataclasses import dataclass

from ingest.scan import ScanError
from ingest.scan.git import Repository
from ingest.scan.guards import both, follows_flag
from ingest.scan.project import Project
from ingest.scan.tree import ROOT, Tree
from ingest.scan.values import UNKNOWN, Site
from ingest.scan.verdicts import Ledger


@dataclass(frozen=True)
class Exclusion:
    test: str
    file: str
    line: int
    condition: str


@dataclass(frozen=True, order=True)
class Unresolved:
    file: str
    line: int
    test: str  # empty where no name is known
    condition: str
    reason: str


@dataclass
class Snapshot:
    excluded: list[Exclusion]
    unresolved: list[Unresolved]
    flag_is_used: bool


def locate(site: Site | None) -> tuple[str, int, str]:
    return (site.within.path, site.line, site.condition) if site else ("CMakeLists.txt", 1, "")


def scan(repository: Repository, commit: str, flag: str) -> Snapshot:
    tree = Tree(repository)
    tree.apply(repository.files(commit), every_file_counts=True)
    if not tree.tops:
        raise ScanError(f"{repository.path} has no CMakeLists.txt at {commit[:12]}")
    project, ledger = Project(tree, flag), Ledger(flag)
    excluded, unresolved = [], set()
    for name in ledger.update(project.evaluate()):
        verdict = ledger.verdict(name)
        file, line, condition = locate(verdict.cause)
        if verdict.excluded:
            excluded.append(Exclusion(name, file, line, condition))
        elif verdict.doubt:
            unresolved.add(
                Unresolved(file, line, "" if UNKNOWN in name or ROOT in name else name, condition, verdict.doubt)
            )
    for registry, mark in ledger.folders.values():
        for (reason, site), guard in registry.doubts.items():
            if follows_flag(guard) and both(guard, mark.guard):
                file, line, condition = locate(site)
                unresolved.add(Unresolved(file, line, "", condition, reason))
    uses = _uses(tree, flag)
    unresolved.update(_unread(tree, project.reached, uses))
    excluded.sort(key=lambda each: (each.file, each.line, each.test))
    return Snapshot(excluded, sorted(unresolved), bool(uses))


def _uses(tree: Tree, flag: str) -> dict[str, int]:
    """The first line that names the flag, by file."""
    pattern = re.compile(rb"^[^#\n]*\b%s\b" % re.escape(flag.encode()), re.MULTILINE)
    matches = {path: pattern.search(source) for path, source in tree.sources.items()}
    return {path: match.string.count(b"\n", 0, match.end()) + 1 for path, match in matches.items() if match}


def _unread(tree: Tree, reached: set[str], uses: dict[str, int]) -> list[Unresolved]:
    reasons = dict.fromkeys(tree.broken & reached, "the file has a syntax error, and was left out")
    for path in uses.keys() - reached:
        if re.search(rb"(?im)^\s*\w*test\w*\s*\(", tree.sources[path]):
            reasons[path] = "names the flag, but no add_subdirectory() or include() was seen to reach the file"
    return [Unresolved(path.removeprefix(f"{ROOT}/"), uses.get(path, 1), "", "", why) for path, why in reasons.items()]
