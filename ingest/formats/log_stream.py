"""The lines of a text log, without colour codes or whatever CI puts before each line."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import chain

from ingest.formats import limits
from ingest.formats.records import RefusedError
from ingest.formats.text import head_and_tail, plain

NO_RESULTS = "not a result file: it holds no test results from CTest, gtest or JUnit"
PROJECT = re.compile(r"(?:Test|Memory check) project (?=/|[A-Za-z]:)")

GTEST_MARKER = re.compile(r"\[(==========|----------| RUN      |       OK |  FAILED  |  SKIPPED | DISABLED )\] ")
# What Open MPI, MPICH, torchrun and Slurm can put before each line of a rank.
RANK_TAG = r"(?P<rank>\[[\w@.-]{1,80},\d{1,5}\]<std(?:out|err)>:|\[(?:rank|default)?\d{1,5}\]:?| {0,4}\d{1,5}:(?= )) ?"

# The lines that ctest's output, or LastTest.log, can begin with; and a quicker test for a block that has none. Among
# gtest's lines, which a test may fill with anything, only the sure ones count.
_SURE_OPENER = re.compile(PROJECT.pattern + r"|Start testing: \S+ \d+ \d+:|\d+/\d+ (?:Test|MemCheck) +#\d+: ")
_OPENER = re.compile(_SURE_OPENER.pattern + r"|Site: \S|Start +\d+: ")
_OPENER_HINTS = (" project ", "Start ", " Test ", " MemCheck ")
_ENDS_IN_RANK_TAG = re.compile(rf"(?<!\S){RANK_TAG}$")

_LONGEST_PREFIX = 300
_LIKE_A_PREFIX = re.compile(r"[\d|>\]\t]")  # a time has digits, and a job's name ends in one of these marks
_PREFIX_PART = re.compile(r"(?P<digits>\d+)|(?P<letters>[^\W\d]+)|(?P<spaces>\s+)|.")
_WIDEST_GAP = 2  # spaces between a prefix and its line; more are the line's own
# Buildkite's time is a terminal code, which can stand anywhere in a line and has no gap after it.
_BUILDKITE_TIME = re.compile(r"\x1b?_bk;t=\d{13}\x07?")
# GitHub marks the title of a group and the lines that a problem matcher picks out. GitLab marks where a section begins.
_GITHUB_MARK = re.compile(r"##\[(?:group|error|warning|notice)\]")
_GITLAB_MARK = re.compile(r"section_(?:start|end):\d{1,12}:[\w.-]{1,200}(?:\[[\w=,]{1,200}\])?\r")
_GITHUB_OR_GITLAB_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z(?: \d\d[OE])?[ +]")
# With --debug, CMake 3 breaks the line before each thing that it prints, and says where in its source it is.
_DEBUG_PLACE = re.compile(r"\S*\bcm\w+\.cxx:\d+ ")


class LogStream:
    """Starts at ctest's or gtest's first line, whose prefix shows what timestamps or job names look like in this log.

    A log that begins with gtest's lines may go on with ctest's. Then the lines end there, `is_ctest` becomes true, and
    a second pass gives ctest's.
    """

    def __init__(self, text: Iterator[str]) -> None:
        self._blocks = _blocks(text)
        self._prefix: re.Pattern[str] | None = None
        self.is_ctest = False
        self.first_line = self._head = previous = ""
        for block in self._blocks:
            marker = GTEST_MARKER.search(block)
            if self._finds_ctest(block, _OPENER, marker.start() if marker else len(block)):
                return
            if marker:
                self._head = previous + block  # with --gtest_brief, a failure's message comes before its marker
                prefix = block[block.rfind("\n", 0, marker.start()) + 1 : marker.start()]
                self.learn_prefix(_ENDS_IN_RANK_TAG.sub("", prefix[: _LONGEST_PREFIX + 1]))
                return
            previous = block
        raise RefusedError(NO_RESULTS)

    def _finds_ctest(self, block: str, opener: re.Pattern[str], end: int) -> bool:
        found = opener.search(block, 0, end) if any(hint in block for hint in _OPENER_HINTS) else None
        if found:
            line_start = block.rfind("\n", 0, found.start()) + 1
            self.is_ctest, self._head, self._prefix = True, block[line_start:], None
            self.first_line = block[found.start() :].partition("\n")[0]
            self.learn_prefix(block[line_start : found.start()])
        return found is not None

    def __iter__(self) -> Iterator[str]:
        """Each line is held back until the next shows whether it goes on."""
        held = ""
        for block in chain([self._head], self._blocks):
            if not self.is_ctest and self._finds_ctest(block, _SURE_OPENER, len(block)):
                return
            for written in block.removesuffix("\n").split("\n"):
                line, continues = self._without_prefix(written)
                if continues:
                    held = head_and_tail(held + line, limits.SCANNED_CHARACTERS)
                    continue
                prefix = self._prefix
                yield held.rstrip()
                held = line if self._prefix is prefix else self._without_prefix(written)[0]
        yield held.rstrip()

    def learn_prefix(self, prefix: str) -> None:
        """From now on, drop text of this shape from the start of each line."""
        if len(prefix) > _LONGEST_PREFIX:
            return
        prefix = _DEBUG_PLACE.sub("", prefix)
        if time := _GITHUB_OR_GITLAB_TIME.match(prefix):
            rest = prefix[time.end() :]
            if rest.strip() and not _LIKE_A_PREFIX.search(rest):  # it is a script's unfinished line
                prefix = time.group()
        if prefix.endswith("+"):
            prefix = prefix.removesuffix("+") + " "
        if _LIKE_A_PREFIX.search(prefix):
            shape = _PREFIX_PART.sub(_generalised, prefix.strip())
            gap = min(len(prefix) - len(prefix.rstrip()), _WIDEST_GAP)
            # GitLab puts + in place of the gap where a line goes on from the one before.
            self._prefix = re.compile(rf"\s*+{shape}(?:(?P<continues>\+)|\s{{0,{gap}}})")

    def _without_prefix(self, line: str) -> tuple[str, bool]:
        """The line's own text, and whether that continues the line before."""
        line = head_and_tail(line, limits.SCANNED_CHARACTERS)
        continues = False
        if self._prefix and (prefix := self._prefix.match(line)):
            line, continues = line[prefix.end() :], bool(prefix["continues"])
        if ".cxx:" in line and (place := _DEBUG_PLACE.match(line)):
            line, continues = line[place.end() :], True
        return line, continues


def _generalised(part: re.Match[str]) -> str:
    """A pattern for one part of a prefix, which also fits the same part on other lines."""
    if part["digits"]:
        return r"\d++"
    if part["letters"]:
        return r"[^\W\d]++"
    return r"\s++" if part["spaces"] else re.escape(part.group())


def _blocks(text: Iterator[str]) -> Iterator[str]:
    """Plain text, some whole lines at a time."""
    unfinished: list[str] = []
    unfinished_size = lines = 0
    for piece in text:
        # A carriage return ends a line too, unless it is the piece's last character and a line feed may follow.
        end = piece.rfind("\n") + 1 or piece.rfind("\r", 0, -1) + 1
        if end:
            block = _plain_block([*unfinished, piece[:end]])
            unfinished, unfinished_size = [], 0
            lines += block.count("\n")
            if lines > limits.MAX_LOG_LINES:
                raise RefusedError(f"the log is over the limit of {limits.MAX_LOG_LINES:,} lines")
            yield block
        unfinished.append(piece[end:])
        unfinished_size += len(piece) - end
        if unfinished_size > limits.MAX_RECORD_BYTES:
            raise RefusedError(f"one line is over the limit of {limits.MAX_RECORD_BYTES // limits.MIB} MiB")
    yield _plain_block(unfinished)


def _plain_block(pieces: list[str]) -> str:
    # GitHub joins a long log from parts that each begin with a byte order mark.
    block = "".join(pieces).replace("\ufeff", "")
    for hint, mark in (("_bk;", _BUILDKITE_TIME), ("##[", _GITHUB_MARK), ("section_", _GITLAB_MARK)):
        if hint in block:
            block = mark.sub("", block)
    return plain(block)


class Excerpt:
    """The first and last lines of an output of any length."""

    _HALF = limits.SCANNED_CHARACTERS // 2

    def __init__(self) -> None:
        self._head: list[str] = []
        self._tail: deque[str] = deque()
        self._head_size = self._tail_size = 0

    def add(self, line: str) -> None:
        if self._head_size < self._HALF:
            self._head.append(line)
            self._head_size += len(line) + 1
            return
        self._tail.append(line)
        self._tail_size += len(line) + 1
        while self._tail_size - len(self._tail[0]) > self._HALF:
            self._tail_size -= len(self._tail.popleft()) + 1

    def __str__(self) -> str:
        return "\n".join([*self._head, *self._tail])
