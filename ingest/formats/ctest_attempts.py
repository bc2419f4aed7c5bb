"""Works out which attempts in a log belong to one test. A test's number holds for one invocation of ctest only."""

from collections import defaultdict

from analytics.outcomes import RED
from ingest.formats import ctest
from ingest.formats.builder import Builder
from ingest.formats.records import Report
from results.naming import Observed


class Attempts:
    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.current: dict[tuple[int, str], list[int]] = {}  # entries of this invocation, by number and name
        self._tests: list[list[int]] = []  # entries of each test
        self._numbers: list[int] = []
        self._known: dict[tuple[str, str], list[int]] = defaultdict(list)  # tests, by project and name

    def add(self, number: int, name: str, command: str, outcome: int, seconds: str) -> None:
        self.current.setdefault((number, name), []).append(len(self.builder.report.names))
        observed = (name, "", "", ctest.case_in_command(name, command), 0, "", "", "")
        self.builder.add(observed, outcome, ctest.time_taken(outcome, seconds))
        self.builder.check()

    def end_invocation(self, project: str) -> None:
        namesakes: dict[str, list[int]] = defaultdict(list)
        for number, name in sorted(self.current):
            namesakes[name].append(number)
        earlier = {
            (number, name): test
            for name, numbers in namesakes.items()
            for number, test in self._match(numbers, self._known[project, name]).items()
        }
        for (number, name), entries in sorted(self.current.items()):
            if (test := earlier.get((number, name))) is None:
                self._known[project, name].append(len(self._tests))
                self._tests.append(entries)
                self._numbers.append(number)
            else:
                self._tests[test] += entries
        self.current = {}

    def finish(self) -> Report:
        names = self.builder.report.names
        tests: list[Observed] = [max(names[entry] for entry in entries) for entries in self._tests]
        ctest.tell_apart(tests)
        for observed, entries in zip(tests, self._tests, strict=True):
            for entry in entries:
                names[entry] = observed
        return self.builder.finish()

    def _match(self, numbers: list[int], known: list[int]) -> dict[int, int]:
        """Which of the known tests of one name ran again: all of them, those that failed, or those so numbered."""
        if len(numbers) < len(known):
            failed = [test for test in known if self.builder.report.outcomes[self._tests[test][-1]] in RED]
            if len(failed) != len(numbers):
                numbered = {self._numbers[test]: test for test in known}
                return {number: numbered[number] for number in numbers if number in numbered}
            known = failed
        return dict(zip(numbers, known, strict=False))
