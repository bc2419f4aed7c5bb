"""Folders and archives as one tree, in which an archive is a folder."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from ingest.importers import archives
from ingest.importers.archives import Allowance
from ingest.importers.found import PassedOver

# What operating systems and git leave beside the files that somebody meant to keep.
_CLUTTER = re.compile(r"__MACOSX|\.DS_Store|\._.*|\.git|Thumbs\.db")
_REPORT_SUFFIX = re.compile(r"(?:\.(?:xml|json|log|txt))?(?:\.(?:gz|bz2|xz))?$", re.IGNORECASE)


@dataclass(frozen=True)
class Node:
    """A file, a folder or an archive."""

    path: Path
    origin: str  # its path as the user knows it, which may lead through archives
    allowance: Allowance | None = None  # of the outermost archive that it came out of
    level: int = 0  # how many archives it is in

    @cached_property
    def is_archive(self) -> bool:
        return archives.may_hold_reports(self.path.name) and self.path.is_file() and archives.is_archive(self.path)

    @property
    def has_children(self) -> bool:
        return self.path.is_dir() or self.is_archive

    def child(self, name: str) -> "Node":
        return Node(self.path / name, f"{self.origin}/{name}".removeprefix("/"), self.allowance, self.level)


def stem_of(name: str) -> str:
    """Without the ending of an archive or a report. A folder's name may hold dots, so no other is taken off."""
    return _REPORT_SUFFIX.sub("", archives.ARCHIVE_SUFFIX.sub("", name))


def natural_order(name: str) -> list[tuple[str, int]]:
    """A key that puts run-9 before run-10."""
    return [(text, int(number or -1)) for text, number in re.findall(r"([^0-9]*)([0-9]{0,30})", name)]


def as_folder(node: Node, scratch: Path) -> Iterator[Node | PassedOver]:
    """A folder itself, or an archive unpacked, after what was left out of it. That lasts until the iteration ends."""
    if not node.is_archive:
        yield node
    elif node.level >= archives.MOST_LEVELS:
        yield PassedOver(node.origin, f"archives are nested deeper than the limit of {archives.MOST_LEVELS}")
    else:
        allowance = node.allowance or Allowance.for_archive(node.path)
        with TemporaryDirectory(dir=scratch) as folder:
            yield from archives.unpack(node.path, node.origin or node.path.name, Path(folder), allowance)
            yield Node(Path(folder), node.origin, allowance, node.level + 1)


def children(folder: Node) -> list[Node | PassedOver]:
    """In natural order."""
    try:
        with os.scandir(folder.path) as listing:
            entries = [entry for entry in listing if not _CLUTTER.fullmatch(entry.name)]
    except OSError as error:
        return [PassedOver(folder.origin, f"cannot be read: {error.strerror}")]
    found: list[Node | PassedOver] = []
    for entry in sorted(entries, key=lambda entry: natural_order(entry.name)):
        child = folder.child(entry.name)
        is_plain = entry.is_dir(follow_symlinks=False) or entry.is_file(follow_symlinks=False)
        found.append(child if is_plain else PassedOver(child.origin, archives.LINK))
    return found


def files_in(node: Node, scratch: Path) -> Iterator[Node | PassedOver]:
    """Every file at or under the node. One that came out of an archive may be gone once the next is asked for."""
    if not node.has_children:
        yield from _decompressed(node, scratch) if archives.is_compressed(node.path) else [node]
        return
    for folder in as_folder(node, scratch):
        if isinstance(folder, PassedOver):
            yield folder
            continue
        waiting = children(folder)[::-1]  # a stack, since folders may be nested deeper than Python's calls
        while waiting:
            child = waiting.pop()
            if isinstance(child, PassedOver):
                yield child
            elif child.path.is_dir():
                waiting += children(child)[::-1]
            else:
                yield from files_in(child, scratch)


def _decompressed(file: Node, scratch: Path) -> Iterator[Node | PassedOver]:
    with TemporaryDirectory(dir=scratch) as folder:
        plain = Path(folder, file.path.stem)
        reason = archives.decompress(file.path, plain, file.allowance or Allowance.for_archive(file.path))
        yield PassedOver(file.origin, reason) if reason else Node(plain, file.origin)
