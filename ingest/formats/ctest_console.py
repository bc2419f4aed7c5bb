"""What ctest prints, plain or with -V or --output-on-failure, anywhere in a CI log."""

import re
from dataclasses import dataclass, field

from analytics.outcomes import EXECUTED, RED, Outcome
from ingest.formats import ctest, limits
from ingest.formats.builder import Builder
from ingest.formats.ctest_attempts import Attempts
from ingest.formats.log_stream import NO_RESULTS, PROJECT, Excerpt, LogStream
from ingest.formats.records import Format, RefusedError, Report
from ingest.formats.text import fact

_START = re.compile(r" *Start +(\d{1,9}): ")
_RESULT = re.compile(r" *(?:\d+/(\d{1,9}) +)?(?:Test|MemCheck) +#(\d{1,9}): ")
_VERDICT = re.compile(
    r" \.*(?:(?<=\.)  |(?<=\.)[A-Z][\w ]{0,40}\n?)?(?: Passed|\*\*\*([A-Z].{0,2000}?)) +([\d.,]+) sec\s*$", re.S
)
_VERBOSE = re.compile(r"(\d{1,9}):(?: |$)")
_SUMMARY = re.compile(r" *(?:\d+% tests passed.{0,40} out of (\d{1,9})|No tests were found!!!|(Total Tests: \d+))\s*$")
_NOISE = re.compile(r"test \d+$|Errors while running CTest")
_KINDS = {
    "Failed": Outcome.FAILED,
    "Timeout": Outcome.TIMEOUT,
    "Skipped": Outcome.SKIPPED,
    "Not Run (Disabled)": Outcome.DISABLED,
    "Not Run": Outcome.NOT_RUN,
    "Bad command": Outcome.NOT_RUN,
}
_LONGEST_RESULT = 50  # lines: a name, or the regular expression in a reason, can hold line breaks
_MOST_RUNNING = 10_000


@dataclass
class _Attempt:
    command: str = ""
    limit: str = ""
    in_header: bool = False  # between -V's "Test command" and "Test timeout"
    environment: Excerpt = field(default_factory=Excerpt)
    output: Excerpt = field(default_factory=Excerpt)

    def add_verbose(self, line: str) -> None:
        label, _, rest = line.partition(":")
        if label in ("Test command", "MemCheck command") and not self.command:
            self.command, self.in_header = rest.strip(), True
        elif not self.in_header:
            self.output.add(line)
        elif label == "Test timeout computed to be":
            self.limit, self.in_header = rest.strip(), False
        elif not line.startswith(("Working Directory:", "Environment variable")):
            self.environment.add(line)


class _Console:
    def __init__(self, log: LogStream) -> None:
        self.log = log
        self.builder = Builder(Format.CTEST_CONSOLE)
        self.attempts = Attempts(self.builder)
        self.project = ""
        self.invocations = self.planned = 0
        self.nested = 0  # a failed test's output can hold the output of another ctest
        self.running: dict[int, _Attempt] = {}
        self.listener: _Attempt | None = None  # takes the lines that name no test
        self.ended: tuple[_Attempt, str] | None = None  # with CTest's reason; its output may be yet to come
        self.unfinished: list[str] = []  # the lines of a result, so far

    def read(self, line: str) -> None:
        under_way = bool(self.running or self.attempts.current)
        if self.unfinished:
            self._result(line)
        elif self.attempts.current and PROJECT.match(line.lstrip()):
            if not (self.ended and self.listener):
                raise RefusedError("truncated log: one ctest is cut short, or runs at the same time as the next")
            self.nested += 1
        elif self.nested:
            self.nested -= bool(_SUMMARY.match(line))
            self._other(line)
        elif (verbose := _VERBOSE.match(line)) and (attempt := self.running.get(int(verbose[1]))):
            attempt.add_verbose(line[verbose.end() :])
        elif start := _START.match(line):
            self._keep_output()
            self.listener = self.running[int(start[1])] = _Attempt()
            if len(self.running) > _MOST_RUNNING:
                raise RefusedError(f"the log starts over {_MOST_RUNNING:,} tests without a result")
        elif (result := _RESULT.match(line)) and (result[1] or int(result[2]) in self.running):
            self._result(line)
        elif (summary := _SUMMARY.match(line)) and (under_way or self.project):
            self._summary(int(summary[1] or 0), listing=bool(summary[2]))
        elif not self.attempts.current and (project := PROJECT.search(line)):
            self.log.learn_prefix(line[: project.start()])
            self.project, self.running, self.listener = line[project.end() :], {}, None
        elif under_way:
            self._other(line)
        elif line.lstrip().startswith("Site: "):
            self.builder.report.host = fact(line.partition(":")[2])
        elif line.lstrip().startswith("Build name: "):
            self.builder.report.build_name = fact(line.partition(":")[2])

    def _other(self, line: str) -> None:
        if self.listener and not _NOISE.match(line):
            (self.listener.environment if self.listener.in_header else self.listener.output).add(line)

    def _result(self, line: str) -> None:
        self.unfinished.append(line)
        text = "\n".join(self.unfinished)
        result = _RESULT.match(text)
        verdict = result and _VERDICT.search(text, result.end(), limits.SCANNED_CHARACTERS) if " sec" in line else None
        if not result or not verdict:
            if len(self.unfinished) > _LONGEST_RESULT:
                raise RefusedError("the log has a damaged result line")
            return
        self.unfinished = []
        self._keep_output()
        self.planned = int(result[1] or self.planned)
        attempt = self.running.pop(int(result[2]), None) or _Attempt()
        outcome, reason = _outcome(verdict)
        self.attempts.add(int(result[2]), text[result.end() : verdict.start()], attempt.command, outcome, verdict[2])
        if outcome in EXECUTED:
            self.builder.set_limit(attempt.limit)
        self.ended = (attempt, reason)
        self.listener = attempt if outcome in RED and not attempt.command else None

    def _keep_output(self) -> None:
        if self.ended:
            (attempt, reason), self.ended = self.ended, None
            environment = str(attempt.environment)
            self.builder.note_secrets(environment, attempt.command)
            output = ctest.explanation(self.builder.report.outcomes[-1], reason, str(attempt.output))
            self.builder.keep_output(output, environment, attempt.command)

    def _summary(self, total: int, *, listing: bool) -> None:
        self._keep_output()
        found = len(self.attempts.current)
        if found < total:
            raise RefusedError(f"truncated or interleaved log: ctest counts {total} tests, and {found} have a result")
        self.builder.report.partial |= found < self.planned
        self.attempts.end_invocation(self.project)
        self.invocations += not listing
        self.project, self.planned, self.running, self.listener = "", 0, {}, None


def _outcome(verdict: re.Match[str]) -> tuple[Outcome, str]:
    if verdict[1] is None:
        return Outcome.PASSED, ""
    for word, outcome in _KINDS.items():
        if verdict[1].startswith(word):
            return outcome, verdict[1].removeprefix(word).strip()
    signal = verdict[0].partition("***")[0].strip(" .\n")
    return Outcome.CRASHED, signal or verdict[1].removeprefix("Exception:").strip()


def read(log: LogStream) -> Report:
    console = _Console(log)
    for line in log:
        console.read(line)
    if console.attempts.current or console.project:
        raise RefusedError("truncated log: it is cut short before ctest's summary")
    if not console.invocations:
        raise RefusedError(NO_RESULTS)
    return console.attempts.finish()
