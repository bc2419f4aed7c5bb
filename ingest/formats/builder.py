"""Fills a Report: what every format does alike once it has a test's name, outcome and output."""

import math
import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from itertools import islice
from operator import attrgetter

from analytics.diagnosis.causes import names_sticky_error
from analytics.outcomes import FAILURES, RED, Outcome
from ingest.formats import limits, secrets
from ingest.formats.records import RefusedError, Report
from ingest.formats.text import duration, head_and_tail, plain, storable, time_limit
from results.formats import Format
from results.identity.naming import ReportedName

CASES_BETWEEN_CHECKS = 1024  # for a parser that does not read in batches

_SEARCHES = 1_000_000  # for one test's secrets in other tests' outputs, per report
_FEWEST_SECRETS_SOUGHT = 50  # however many outputs there are
_CACHED_DURATIONS = 4096
_LINE_NUMBER = re.compile(r"[0-9]{1,9}")


class Shared(dict[str | int | None, str]):
    """Gives one storable string for equal values, and "" for None."""

    def __missing__(self, value: str | int | None) -> str:
        text = self[value] = storable(str(value or ""))
        return text


class LineNumbers(dict[str | int | None, str]):
    """Likewise, with "" for whatever is not a line number."""

    def __missing__(self, value: str | int | None) -> str:
        text = self[value] = str(value) if _LINE_NUMBER.fullmatch(str(value)) else ""
        return text


class Builder:
    def __init__(self, kind: Format) -> None:
        self.report = Report(kind)
        self.shared = Shared()
        self.lines = LineNumbers()
        self.duration: Callable[[str | None], float] = lru_cache(_CACHED_DURATIONS)(duration)
        self._environments: dict[str, None] = {}
        self._commands: dict[str, None] = {}
        self._kept_characters = self._name_characters = self._checked = 0
        # The reports of one file, whose cases count towards one limit. A list of their builders would be a cycle,
        # which would keep every name in memory until the garbage collector had gone through them all.
        self._together = [self.report]

    def within(self, kind: Format) -> "Builder":
        """A builder for another report in the same file, which shares this one's secrets and limit of cases."""
        other = Builder(kind)
        other._environments, other._commands, other._together = self._environments, self._commands, self._together
        self._together.append(other.report)
        return other

    def add(self, name: ReportedName, outcome: int, seconds: float) -> None:
        self.report.names.append(name)
        self.report.outcomes.append(outcome)
        self.report.seconds.append(seconds)

    def set_limit(self, text: str | None) -> None:
        """Give the newest entry its time limit."""
        if not math.isnan(seconds := time_limit(text)):
            self.report.limits[len(self.report.names) - 1] = seconds

    def note_secrets(self, environment: str, command: str) -> None:
        """One test's secrets can show in another's output, through a shared log or server."""
        if environment and len(self._environments) < limits.KEPT_SECRET_SOURCES:
            self._environments[environment[: limits.SCANNED_CHARACTERS]] = None
        # gtest_discover_tests gives each case a command of its own, with the program, the filter and this flag alone.
        discovered_only = command.endswith('"--gtest_also_run_disabled_tests"') and command.count('" "') < 3
        if command and not discovered_only and len(self._commands) < limits.KEPT_SECRET_SOURCES:
            self._commands[command[: limits.SCANNED_CHARACTERS]] = None

    def keep_output(self, output: str, environment: str = "", command: str = "", entry: int = -1) -> None:
        """Keep the output of a red attempt, or the reason for a skip. The newest entry is the default."""
        entry %= len(self.report.names)
        outcome = self.report.outcomes[entry]
        if outcome in RED or outcome == Outcome.SKIPPED:
            self._keep(output, environment, command, entry)

    def keep_case_output(self, output: str, environment: str = "", command: str = "", entry: int = -1) -> None:
        """Likewise for a case that shares its process with others. A pass keeps what may explain their failures."""
        entry %= len(self.report.names)
        if self.report.outcomes[entry] != Outcome.PASSED:
            self.keep_output(output, environment, command, entry)
        elif output := sticky_lines(output):
            self._keep(output, environment, command, entry)

    def _keep(self, output: str, environment: str, command: str, entry: int) -> None:
        in_full = (
            self.report.outcomes[entry] != Outcome.SKIPPED and self._kept_characters < limits.KEPT_OUTPUTS_CHARACTERS
        )
        size = limits.KEPT_OUTPUT_CHARACTERS if in_full else limits.KEPT_REASON_CHARACTERS
        if output := cleaned(output, size, environment, command, name=self.report.names[entry].name):
            self.report.outputs[entry] = self.shared[output]
            self._kept_characters += len(output)

    def worst(self, executions: list[list[int]]) -> list[int]:
        """Which of a test's independent executions stands. Each is the entries of an attempt and its retries."""
        if len(executions) == 1:
            return executions[0]
        outcomes = self.report.outcomes

        def badness(entries: list[int]) -> tuple[bool, bool, bool, int]:
            final = outcomes[entries[-1]]
            return final in FAILURES, final in RED, final == Outcome.PASSED, len(entries)

        return max(executions, key=badness)

    def keep_entries(self, entries: Sequence[int]) -> None:
        """Keep only these entries, in this order. Nothing may be added afterwards."""
        self.check()
        report = self.report
        report.names = [report.names[entry] for entry in entries]
        report.outcomes = bytearray(report.outcomes[entry] for entry in entries)
        report.seconds = [report.seconds[entry] for entry in entries]
        report.outputs = {new: report.outputs[old] for new, old in enumerate(entries) if old in report.outputs}
        report.limits = {new: report.limits[old] for new, old in enumerate(entries) if old in report.limits}
        report.spans = {new: report.spans[old] for new, old in enumerate(entries) if old in report.spans}
        if report.processes:
            moved = {old: new for new, old in enumerate(entries)}
            report.processes = [[moved[old] for old in process if old in moved] for process in report.processes]

    def check(self) -> None:
        """Refuse a report that has grown past a limit. Parsers call this after each chunk."""
        names = self.report.names
        if sum(len(report.names) for report in self._together) > limits.MAX_CASES:
            raise RefusedError(f"the report is over the limit of {limits.MAX_CASES:,} cases")
        lengths = list(map(len, map(attrgetter("name"), names[self._checked :])))
        self._checked = len(names)
        self._name_characters += sum(lengths)
        if max(lengths, default=0) > limits.MAX_NAME_CHARACTERS:
            raise RefusedError(f"a test's name is over the limit of {limits.MAX_NAME_CHARACTERS:,} characters")
        if self._name_characters > limits.MAX_NAMES_CHARACTERS:
            raise RefusedError(f"the names are over the limit of {limits.MAX_NAMES_CHARACTERS // limits.MIB} MiB")

    def finish(self) -> Report:
        self.check()
        if max(map(len, self.shared.values()), default=0) > limits.MAX_NAME_CHARACTERS:
            raise RefusedError(
                f"a test's type, path or labels are over the limit of {limits.MAX_NAME_CHARACTERS:,} characters"
            )
        self._hide_other_tests_secrets()
        return self.report

    def _hide_other_tests_secrets(self) -> None:
        outputs = set(self.report.outputs.values())
        if not outputs:
            return
        found = [secret for text in self._environments for secret in secrets.in_environment(text)]
        found += [secret for text in self._commands for secret in secrets.in_command(text)]
        if not found:
            return
        # A test's name is often an argument, and no secret.
        names = {reported.name for report in self._together for reported in report.names}
        distinct = dict.fromkeys(secret for secret in found if secret not in names)
        affordable = max(_FEWEST_SECRETS_SOUGHT, _SEARCHES // len(outputs))
        sought = secrets.longest_first(islice(distinct, affordable))
        hidden = {output: secrets.without(output, sought) for output in outputs}
        self.report.outputs = {entry: hidden[output] for entry, output in self.report.outputs.items()}


def cleaned(output: str, size: int, environment: str, *commands: str, name: str = "") -> str:
    """Text that is fit to store: plain, without secrets, and at most `size` characters."""
    output = plain(head_and_tail(output, limits.SCANNED_CHARACTERS))
    if environment or any(commands):
        found = list(secrets.in_environment(plain(environment)))
        found += [secret for command in commands for secret in secrets.in_command(plain(command))]
        output = secrets.without(output, secrets.longest_first(set(found) - {name}))
    output = secrets.without_credentials(head_and_tail(output.strip(), size + limits.KEPT_OUTPUT_CHARACTERS))
    return head_and_tail(output, size)


def sticky_lines(output: str) -> str:
    """The lines that name a GPU error after which every later call in the process fails."""
    output = head_and_tail(output, limits.SCANNED_CHARACTERS)
    if not names_sticky_error(output):
        return ""
    return "\n".join(filter(names_sticky_error, dict.fromkeys(output.split("\n"))))


def number_twins(names: list[ReportedName], keys: Sequence[Hashable]) -> None:
    """Tell apart, by their order, different tests that have one key."""
    if len(set(keys)) == len(keys):
        return
    seen: Counter[Hashable] = Counter()
    for entry, key in enumerate(keys):
        if twin := seen[key]:
            names[entry] = names[entry]._replace(twin=twin)
        seen[key] += 1
