"""A repository's files at one commit, moved forward a commit at a time."""

import codecs
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import translate

from ingest.scan.git import Changes, File, Repository
from ingest.scan.relevance import Relevance
from ingest.scan.syntax import Block, Reader

ROOT = "/<source>"  # stands for the checkout's own path, which the scan cannot know
LARGE_GLOB = 200


def is_cmake(path: str) -> bool:
    return path.endswith((".cmake", "/CMakeLists.txt"))


@dataclass
class Glob:
    key: str
    pattern: re.Pattern[str]
    size: int = 0


class Tree:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.objects: dict[str, File] = {}
        self.folders: dict[str, set[str]] = defaultdict(set)
        self.sources: dict[str, bytes] = {}  # of the CMake files
        self.versions: dict[str, object] = {}  # of the files and globs in use: results are kept until one changes
        self.relevance = Relevance()
        self.broken: set[str] = set()
        self.tops: list[str] = []
        self.filtered_by_flag = False  # once a pattern excludes tests, any new file may be one
        self._globs: dict[str, dict[str, Glob]] = defaultdict(dict)
        self._readers: dict[str, Reader] = {}
        self._parsed: dict[str, tuple[File | None, Block | None]] = {}
        self._read: set[str] = set()

    def apply(self, changes: Changes, every_file_counts: bool) -> bool:
        """Returns whether anything that was read has changed.

        Unless every file counts, one that no CMake file names does not renew a large glob: it cannot have been singled
        out, and such files are most of a long history.
        """
        changed, needed = False, len(self.relevance.needed)
        came_or_went = []
        for name, file in changes.items():
            path = f"{ROOT}/{name}"
            if (file is None) == (path in self.objects):
                came_or_went.append(path)
            self._store(path, file)
            if file and not file.is_link and is_cmake(path):
                old, new = self._parsed.get(path, (None, None))[1], self.program(path)
                if old and new and self.relevance.outline(old) == self.relevance.outline(new):
                    continue
            if path in self._read:
                self.versions[path], changed = file, True
        for path in came_or_went:
            for glob in self._globs_matching(path):
                if every_file_counts or glob.size < LARGE_GLOB or self.mentions(posixpath.basename(path).split(".")[0]):
                    self.versions[glob.key], changed = object(), True
        if any(path.endswith("/CMakeLists.txt") for path in came_or_went):
            listed = {posixpath.dirname(path) for path in self.sources if path.endswith("/CMakeLists.txt")}
            self.tops, changed = sorted(each for each in listed if listed.isdisjoint(_parents(each))), True
        return changed or len(self.relevance.needed) > needed

    def _store(self, path: str, file: File | None) -> None:
        if file is None:
            del self.objects[path]
            for kept in (self.sources, self._readers, self._parsed):
                kept.pop(path, None)
            self.broken.discard(path)
            for folder in _parents(path):
                self.folders[folder].discard(path)
                if self.folders[path := folder]:
                    break
            return
        is_new = path not in self.objects
        self.objects[path] = file
        if is_cmake(path):
            self.sources[path] = self._bytes(path)
        for folder in _parents(path) if is_new else ():
            self.folders[folder].add(path)
            path = folder

    def _bytes(self, path: str) -> bytes:
        return self.repository.read(self.objects[path].id).removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")

    def _globs_matching(self, path: str) -> list[Glob]:
        """The globs that match the file, or a folder that may have come or gone with it."""
        folders = list(_parents(path))
        paths = [path, *(folder for folder in folders if len(self.folders[folder]) <= 1)]
        globs = (glob for folder in folders for glob in self._globs.get(folder, {}).values())
        return [glob for glob in globs if any(map(glob.pattern.match, paths))]

    def mentions(self, word: str) -> bool:
        wanted = word.encode()
        return any(wanted in source for source in self.sources.values())

    def has(self, path: str) -> bool:
        self._read.add(path)
        return path in self.objects

    def lines(self, path: str) -> list[str]:
        return self._bytes(path).decode(errors="replace").splitlines()

    def program(self, path: str) -> Block | None:
        """A file's statements. While it has a syntax error, those of its last sound version."""
        if self.objects[path].is_link:
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), *self.lines(path)))
            return self.program(target) if self.has(target) and not self.objects[target].is_link else None
        version, block = self._parsed.get(path, (None, None))
        if version != self.objects[path]:
            reader = self._readers.setdefault(path, Reader(path.removeprefix(f"{ROOT}/")))
            parsed = reader.parse(self.sources.get(path) or self._bytes(path))
            (self.broken.discard if parsed else self.broken.add)(path)
            for grown in self.relevance.learn(parsed) if parsed else ():
                self.versions[f"relevance {grown}"] = object()
            block = parsed or block
            self._parsed[path] = self.objects[path], block
        return block

    def glob(self, pattern: str, recurse: bool) -> tuple[str, list[str]]:
        """The key of the glob's version, and its matches."""
        base = posixpath.dirname(re.split(r"[*?[]", pattern)[0])
        key = f"glob {recurse} {pattern}"
        if key not in self._globs[base]:
            parts = [translate(part)[4:-3].replace(".*", "[^/]*") for part in pattern.split("/")]
            expression = "/".join(parts[:-1]) + ("/(?:.*/)?" if recurse else "/") + parts[-1]
            self._globs[base][key] = Glob(key, re.compile(expression + r"\Z"))
        glob = self._globs[base][key]
        deep = recurse or base != posixpath.dirname(pattern)
        found = sorted(filter(glob.pattern.match, self._below(base) if deep else self.folders.get(base, ())))
        glob.size = len(found)
        return key, [path for path in found if path in self.objects] if recurse else found

    def _below(self, folder: str) -> Iterator[str]:
        for path in self.folders.get(folder, ()):
            yield path
            if path not in self.objects:
                yield from self._below(path)


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
