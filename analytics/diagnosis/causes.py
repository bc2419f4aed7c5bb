"""Failure text to a cause: the line that tells most, with whatever varies between occurrences masked."""

import re
from itertools import islice
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from analytics.diagnosis.faults import (
    ASSERTION_REACH,
    BROKEN_DEVICE,
    CauseKind,
    Fault,
    faults_in,
    is_printed_by_kernel,
    line_around,
    lower_case,
    sticky_codes,
)
from analytics.diagnosis.statuses import Status

__all__ = ["Cause", "CauseKind", "cause_of", "is_machine_fault", "names_sticky_error"]

VERSION = 1  # part of every key, so that causes grouped by different rules never merge
HEADLINE_LENGTH = 200
KEY_LENGTH = 250
MESSAGE_LINES = 8  # the most lines that one failure message is taken to span
LINES_BEFORE, LINES_AFTER = 3, 12  # how far from the marked line a fault may stand and still be part of that failure
LEAD_IN = 60  # characters that a headline keeps before the fault, when it is cut from a very long line
SIGNED_OFFSET = 2**63  # moves an unsigned hash into the range of a signed 64-bit column

# Best first: a fault of the device or process explains the assertions that fail after it.
MARKERS = (
    "sanitizer:",
    "cuda error",
    "cudaerror",
    "hiperror",
    "_status_",
    "what():",
    "exception with description",
    "check failed",
    "insufficient resources",
    "error while loading",
    ": failure\n",
    "assertion",
    "error:",
    "\ne   ",  # pytest's message
    "segmentation fault",
    "exited on signal",  # mpirun, of a rank
    "error",
    "fail",
)
VAGUE_MARKERS = ("error:", "error", "fail")  # they are in warnings too, which a passing run prints just the same
WARNING = re.compile(r"\W*(?:WARNING|Warning|warning)\b")
# Terminal colour codes, raw or as CTest escapes them in XML.
COLOUR = re.compile(r"(?:\x1b|\[NON-XML-CHAR-0x1B\])\[[0-9;]*m")
# Lines that runners print around any failure, and that say nothing about this one.
BOILERPLATE = re.compile(
    r"\[[ =A-Z-]{10}\]|Running main\(\)|Note: |\d+ FAILED TESTS?|YOU HAVE \d|Google Test trace|Errors while running"
    r"|The following tests|\d+% tests passed|(?:\d+/\d+ )?Test +#\d|Start +\d+:|Traceback \(|[\W_]*$"
    r"|(?:unknown file|\S+:\d+)(?:: Failure)?$|Failed$|.{0,20} of the test output was removed"
    r"|(?:> +)?raise \w+Error\(|\S+\.py:\d+: AssertionError$"
)
# The same of Open MPI and MPICH, with the frames of a backtrace. Ranks break into each other's lines, so some of these
# may stand anywhere in one.
LAUNCHER = re.compile(
    r"End of error message|Process received signal|\S\[0x[0-9a-f]+\]$|^Primary job +terminated|^a non-zero exit code"
    r"|detected that one or more processes exited|^the job to be terminated|^Process name: \[\[|^Exit code: +\d+$"
    r"|^\d+ total processes killed|^= +(?:BAD TERMINATION|PID \d|EXIT CODE|CLEANING UP|YOU CAN IGNORE)"
)
# What MSVC, the sanitizers and pytest put before a message.
PREFIX = re.compile(r"^(?:\S+\(\d+\): error: |==\d+== ?|E +)")
# How CTest says that a process ended, on the line before its output.
CRASH = re.compile(r"(SEGFAULT|SegFault|ILLEGAL|NUMERICAL|Timeout|(?:Child|Subprocess) \w+)\n(?=\S)")
STOPPED_IN_CASE = ("Timeout while running ", "Ended while running ")  # how a stopped CTest entry's kept output begins
NEXT_FAILURE = re.compile(r"\n\S+:\d+(?:: Failure)?\n")  # gtest begins each with its place in the source
UNFINISHED = (",", ", where", ", and")  # endings of a line whose sentence goes on
DETAILS = ("Expected: ", "Actual: ")  # how gtest begins the lines that give its values
UNTELLING = ("Expected: true", "Expected: false")
RUNNING = re.compile(r"\[ RUN      \] (\S+)")
# Whole words that hold a path or begin with a digit (addresses too), hashes, and numbers that end a name.
VARYING = re.compile(r"(?<![^\s\"'(=])[^\s\"'(=/\\]*[/\\]\S*|-?\b\d[\w.+-]*|\b[0-9a-f]{6,}\b|\d+")
# Not running out of memory, a missing library or an illegal access: a change can cause those.
MACHINE_FAULT = re.compile(
    rf"{BROKEN_DEVICE}|No space left on device|Stale file handle|Temporary failure in name resolution"
    r"|Network is unreachable",
    re.IGNORECASE,
)
CONDITION = re.compile(r"[Aa]ssertion `.*")
RANK = {kind: rank for rank, kind in enumerate(CauseKind)}
# A test does not go on soundly after one of these, so they explain its failure wherever they stand in its output.
GRAVE_KINDS = (CauseKind.SANITIZER, CauseKind.DEVICE_ASSERT, CauseKind.ILLEGAL_ACCESS)


class Cause(NamedTuple):
    key: int
    headline: str
    kind: CauseKind


NO_CAUSE = Cause(0, "", CauseKind.OTHER)  # for a failure with no stored output


def cause_of(text: str) -> Cause:
    text = _plain(text)
    start, line = _most_telling_line(text)
    faults = [fault for fault in faults_in(text) if _bears_on(fault, text, start)]
    fault = min(faults, key=_precedence) if faults else None
    if fault is None or _tells_of(line, fault, faults):
        key, headline = _key(_masked(line, text, start)), _completed(line, text[start:])
    elif fault.status:
        key, headline = _status_cause(fault.status, fault.kind, line)
    else:
        line = _fault_line(text, fault)
        key, headline = _key(_masked(line, text, fault.start)), line
    kind = fault.kind if fault else CauseKind.OTHER
    if kind == CauseKind.DEVICE_ASSERT:
        headline = _with_kernels_condition(headline, text, faults)
    return Cause(key, _shortened(headline), kind)


def names_sticky_error(text: str) -> bool:
    """Whether it names a GPU error after which every later call in the process fails too."""
    return bool(sticky_codes(_plain(text)))


def case_running_in(text: str) -> str:
    """The case that a stopped CTest entry was running, or ""."""
    first_line = text.partition("\n")[0]
    return next((first_line.removeprefix(words) for words in STOPPED_IN_CASE if first_line.startswith(words)), "")


def is_machine_fault(text: str) -> bool:
    """Whether a failure's output blames the machine: no change to the code causes that, or cures it."""
    return bool(MACHINE_FAULT.search(cause_of(text).headline))


def _plain(text: str) -> str:
    if "\x1b" in text or "[NON-XML" in text:
        text = COLOUR.sub("", text)
    return text.replace("\r", "")


def _masked(line: str, text: str, start: int) -> str:
    case_start = max(text.rfind("[ RUN      ]", 0, start), 0)
    if running := RUNNING.match(text, case_start):
        line = line.replace(running[1], "")  # so that cases that fail alike share a cause
    return VARYING.sub("#", line)


def _key(masked: str) -> int:
    digest = xxh3_64_intdigest(masked.encode(errors="replace"), seed=VERSION)
    return (digest - SIGNED_OFFSET) or 1  # 0 stands for no cause


def _precedence(fault: Fault) -> tuple[int, bool, int]:
    """A code goes before the words that a test printed for it, so that both spellings of a check share a cause."""
    return RANK[fault.kind], fault.status is None, fault.start


def _is_runners_timeout(fault: Fault) -> bool:
    """CTest's word for how the test ended stands before its output."""
    return fault.kind == CauseKind.HANG and fault.start == 0


def _bears_on(fault: Fault, text: str, start: int) -> bool:
    """A program may log a failed allocation or a missing GPU and carry on, so those count only near the failure."""
    if fault.kind in GRAVE_KINDS or _is_runners_timeout(fault):
        return True
    is_in_another_message = fault.start < start < len(text) or NEXT_FAILURE.search(text, start, fault.start)
    if is_in_another_message and fault.kind in (CauseKind.MISMATCH, CauseKind.OTHER):
        return False
    if fault.start < start:
        return text.count("\n", fault.start, start) <= LINES_BEFORE
    return text.count("\n", start, fault.start) <= LINES_AFTER


def _tells_of(line: str, fault: Fault, faults: list[Fault]) -> bool:
    """Whether the marked line will do as the headline of the best of these faults."""
    if fault.kind == CauseKind.MISMATCH or _is_runners_timeout(fault):
        return True  # it says what differed, or where the test stopped, which tells more
    if fault.status and fault.kind == CauseKind.OTHER:
        return not line.startswith("Expected equality")
    shown = line[:HEADLINE_LENGTH].lower()
    return any(other.kind == fault.kind and other.words and other.words[:LEAD_IN] in shown for other in faults)


def _status_cause(status: Status, kind: CauseKind, assertion: str) -> tuple[int, str]:
    """The key and headline of a bare status code. A code of no known kind says little without its assertion."""
    spelled_out = status.spelled_out
    if kind != CauseKind.OTHER:
        return _key(spelled_out), spelled_out
    operands = assertion.partition(": ")[2]
    return _key(spelled_out + VARYING.sub("#", operands)), f"{spelled_out} ({operands})"


def _fault_line(text: str, fault: Fault) -> str:
    start, line = line_around(text, fault.start)
    offset = fault.start - start
    if offset > HEADLINE_LENGTH - LEAD_IN:
        line = "…" + line[line.rfind(" ", 0, offset - LEAD_IN) + 1 :]
    return " ".join(PREFIX.sub("", line.strip())[:KEY_LENGTH].split())


def _with_kernels_condition(headline: str, text: str, faults: list[Fault]) -> str:
    """The device prints which assert failed. Its victims do not repeat that, so it is no part of the key."""
    printed = next((fault for fault in faults if is_printed_by_kernel(fault)), None)
    condition = printed and CONDITION.search(line_around(text, printed.start)[1])
    return f"{headline}; {condition[0]}" if condition and not CONDITION.search(headline) else headline


def _shortened(headline: str) -> str:
    return headline if len(headline) <= HEADLINE_LENGTH else headline[:HEADLINE_LENGTH].rsplit(" ", 1)[0] + "…"


def _message_lines(text: str) -> list[str]:
    return text.split("\n", MESSAGE_LINES)[:MESSAGE_LINES]


def _completed(headline: str, text: str) -> str:
    """With the rest of its sentence, and what gtest found. Those vary too much to be part of the key."""
    if not headline.endswith(UNFINISHED) and not any(detail in text for detail in DETAILS):
        return headline
    lines = [" ".join(line.split()) for line in _message_lines(text)]
    end = next((number for number, line in enumerate(lines, 1) if line.endswith(headline)), len(lines))
    for line in lines[end:]:
        if headline.endswith(UNFINISHED) and not BOILERPLATE.match(line):
            headline += f" {line}"
        elif line.startswith(DETAILS) and line not in UNTELLING:
            headline += f"{'' if headline.endswith('.') else ';'} {line}"
        else:
            break
    return headline


def _most_telling_line(text: str) -> tuple[int, str]:
    """Where it starts, and its headline."""
    return _marked_line(text) or _unmarked_line(text)


def _marked_line(text: str) -> tuple[int, str] | None:
    """The first line with the best marker that the text has."""
    lowered = lower_case(text).decode()
    for marker in MARKERS:
        found = lowered.find(marker)
        while found >= 0:
            start, line = line_around(text, found + 1)  # a marker may begin with the line break
            is_a_mere_warning = marker in VAGUE_MARKERS and WARNING.match(line)
            if marker.endswith("\n") or not (_says_nothing(line) or is_a_mere_warning):
                start = _assertion_start(text, start)
                if headline := _headline(text[start:]):
                    return start, headline
            found = lowered.find(marker, start + len(line) + 1)
    return None


def _unmarked_line(text: str) -> tuple[int, str]:
    """The message after a source location, as in gtest's XML, or else the last thing that the test said."""
    first_line = text.partition("\n")[0]
    if first_line.startswith(STOPPED_IN_CASE):
        return 0, first_line[:KEY_LENGTH]
    ends_in_line_number = first_line.rpartition(":")[2].isdigit()
    if ends_in_line_number:
        return 0, _headline(text) or text[:KEY_LENGTH].strip()
    last = next((line for line in reversed(text.split("\n")) if not _says_nothing(line)), "")
    ending = CRASH.match(text)  # the last words before a crash do not say that it crashed
    parts = [ending[1] if ending else "", _headline(last)]
    return len(text), ": ".join(filter(None, parts)) or "No message"


def _says_nothing(line: str) -> bool:
    line = line.strip()
    return bool(BOILERPLATE.match(line) or LAUNCHER.search(line))


def _assertion_start(text: str, start: int) -> int:
    """An indented line continues a message, so go back to the line that began it."""
    opening = text.rfind("Expected equality", max(start - ASSERTION_REACH, 0), start)
    return opening if opening >= 0 and text.startswith("  ", start) else start


def _headline(text: str) -> str:
    """The first line that says something, joined with its operands when it only introduces them."""
    lines = (line.strip() for line in _message_lines(text))
    said = (PREFIX.sub("", line) for line in lines if not BOILERPLATE.match(line))
    headline = next(said, "")
    if headline.endswith(":"):
        operands = (line for line in said if not line.startswith("Which is"))
        headline += " " + " vs ".join(islice(operands, 2 if headline.startswith("Expected equality") else 1))
    return " ".join(headline[:KEY_LENGTH].split())
