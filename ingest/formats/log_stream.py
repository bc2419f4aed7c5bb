"""The lines of a text log, without colour codes or whatever CI puts before each line."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import chain

from ingest.formats import limits
from ingest.formats.records import RefusedError
from ingest.formats.text import head_and_tail, plain

NO_RESULTS = "not a result file: it holds no test results from CTest, gtest or JUnit"
PROJECT = re.compile(r"Test project (?=/|[A-Za-z]:)")

_OPENER = re.compile(PROJECT.pattern + r"|Start testing: \S+ \d+ \d+:|Site: \S|Start +\d+: |\d+/\d+ Test +#\d+: ")
_HINTS = ("Test project ", "Start ", " Test ")
_LONGEST_PREFIX = 300
_PREFIX_PART = re.compile(r"(\d+)|([^\W\d]+)|(\s+)|.")


class LogStream:
    """Starts at ctest's first line, whose prefix shows what timestamps or job names look like in this log."""

    def __init__(self, text: Iterator[str]) -> None:
        self._blocks = _blocks(text)
        self._prefix: re.Pattern[str] | None = None
        from_gtest = False
        for block in self._blocks:
            from_gtest = from_gtest or "[ RUN      ]" in block
            if any(hint in block for hint in _HINTS) and (opener := _OPENER.search(block)):
                start = block.rfind("\n", 0, opener.start()) + 1
                self._head = block[start:]
                self.first_line = block[opener.start() :].partition("\n")[0]
                self.learn_prefix(block[start : opener.start()])
                return
        if from_gtest:
            raise RefusedError("not a result file: this is gtest's console output; send its --gtest_output=xml file")
        raise RefusedError(NO_RESULTS)

    def __iter__(self) -> Iterator[str]:
        for block in chain([self._head], self._blocks):
            for line in block.removesuffix("\n").split("\n"):
                if len(line) > limits.SCANNED_CHARACTERS:
                    line = head_and_tail(line, limits.SCANNED_CHARACTERS)
                prefix = self._prefix and self._prefix.match(line)
                yield (line[prefix.end() :] if prefix else line).rstrip()

    def learn_prefix(self, prefix: str) -> None:
        """From now on, drop text of this shape from the start of each line."""
        if len(prefix) <= _LONGEST_PREFIX and re.search(r"[\d|>\]\t]", prefix):
            shape = _PREFIX_PART.sub(_generalised, prefix.strip())
            gap = len(prefix) - len(prefix.rstrip())
            self._prefix = re.compile(rf"\s*+{shape}\+?\s{{0,{min(gap, 2)}}}")  # GitLab marks a continued line with +


def _generalised(part: re.Match[str]) -> str:
    return r"\d++" if part[1] else r"[^\W\d]++" if part[2] else r"\s++" if part[3] else re.escape(part[0])


def _blocks(text: Iterator[str]) -> Iterator[str]:
    """Plain text, some whole lines at a time."""
    unfinished: list[str] = []
    unfinished_size = lines = 0
    for piece in text:
        end = piece.rfind("\n") + 1 or piece.rfind("\r", 0, -1) + 1
        if end:
            block = plain("".join([*unfinished, piece[:end]]))
            unfinished, unfinished_size = [], 0
            lines += block.count("\n")
            if lines > limits.MAX_LOG_LINES:
                raise RefusedError(f"the log is over the limit of {limits.MAX_LOG_LINES:,} lines")
            yield block
        unfinished.append(piece[end:])
        unfinished_size += len(piece) - end
        if unfinished_size > limits.MAX_RECORD_BYTES:
            raise RefusedError(f"one line is over the limit of {limits.MAX_RECORD_BYTES // limits.MIB} MiB")
    yield plain("".join(unfinished))


class Excerpt:
    """The first and last lines of an output of any length."""

    def __init__(self) -> None:
        self._head: list[str] = []
        self._tail: deque[str] = deque()
        self._head_size = self._tail_size = 0

    def add(self, line: str) -> None:
        if self._head_size < limits.SCANNED_CHARACTERS // 2:
            self._head.append(line)
            self._head_size += len(line) + 1
            return
        self._tail.append(line)
        self._tail_size += len(line) + 1
        while self._tail_size - len(self._tail[0]) > limits.SCANNED_CHARACTERS // 2:
            self._tail_size -= len(self._tail.popleft()) + 1

    def __str__(self) -> str:
        return "\n".join([*self._head, *self._tail])
