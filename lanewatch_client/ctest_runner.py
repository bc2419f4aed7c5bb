"""Runs ctest under a quarantine."""

from __future__ import annotations

import json
import math
import os
import re
import sys
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from lanewatch_client import cmake, process
from lanewatch_client.build import describe_build
from lanewatch_client.build_folder import MEMORY_CHECK, TEST, TOP_FILE, has_defects
from lanewatch_client.case_sources import add_sources
from lanewatch_client.codeowners import has_codeowners
from lanewatch_client.console import ClientError, NothingSelectedError, count, say
from lanewatch_client.ctest_arguments import (
    CONFIGURATION,
    FOLDER,
    PARALLEL,
    PRESET,
    REPEATING,
    SELECTING,
    SELECTING_BY_PATTERN,
    CtestArguments,
)
from lanewatch_client.ctest_console import Progress
from lanewatch_client.ctest_entry import entries_with_cases
from lanewatch_client.ctest_launcher import Ending, Launcher
from lanewatch_client.ctest_presets import Preset
from lanewatch_client.ctest_program import SCRIPT_VARIABLE, CtestProgram, Scripts
from lanewatch_client.ctest_tally import tally_of
from lanewatch_client.entry_quarantine import EntryQuarantine
from lanewatch_client.entry_runner import EntryRunner
from lanewatch_client.runner import TRIAL_REPEATS, Execution, Plan, Repeat, Tally, Test, Unfinished

REPORTS_START_TIMES = (4, 3)  # of each test; before it, only the console shows which tests overlapped
RETRY = re.compile(rb"^ +Test +#\d+: ", re.MULTILINE)  # only one of a test's result lines starts with its count
POST_TEST_FAILURE = re.compile(rb"Problem executing post-(test|memcheck) command", re.IGNORECASE)
PRINT_SETTINGS = "import json, os, sys; print(json.dumps([sys.argv[1:], dict(os.environ)]))"


class Ctest:
    name = "ctest"

    def __init__(self, words: Sequence[str], scratch: Path) -> None:
        self.given, self.scratch = CtestArguments(words), scratch
        self.checks_memory = self.given.step is MEMORY_CHECK
        self.preset = Preset(self.given.value("--preset"), self.given.value("--presets-file"))
        self.ctest = CtestProgram(self._build_folder(), scratch)
        self.build = describe_build(self.ctest.build, self.given.value(*CONFIGURATION) or self.preset.name or "")
        self.launcher = Launcher(self.given, self.preset, self.ctest)
        self.query = {"timeout": f"{self.launcher.default_limit:.10g}"}
        if self.given.only({"--rerun-failed"}):
            self.query["rerun"] = "1"
        self.meanings: dict[str, str] = {}
        self.inventory = scratch / "inventory.json"
        self.selection: Path | None = None
        self.selected: list[str] = []
        self.is_subset = False
        self._selected_tests: list[dict[str, Any]] = []
        self._cases: EntryQuarantine | None = None
        self._skip: Collection[str] = ()
        self._last_ended = 0.0  # the newest ctest whose report is sent

    def list_tests(self) -> None:
        if not (self.ctest.build / TOP_FILE).is_file():
            raise ClientError(f"{self.ctest.build} has no {TOP_FILE}. Name the build folder: -- --test-dir build")
        everything, chosen = self._listings()
        self.selected = [test["name"] for test in chosen["tests"]]
        if has_codeowners(self.build.source):
            add_sources(everything["tests"], set(self.selected), self.ctest.env, self.scratch)
        self.inventory.write_text(json.dumps(everything))
        if not self.selected:
            raise NothingSelectedError
        self.is_subset = len(self.selected) < len(everything["tests"])
        if self.is_subset:
            self.selection = self.scratch / "selection.json"
            self.selection.write_text(json.dumps(chosen))
        self._selected_tests = chosen["tests"]
        self.launcher.learn(everything["tests"])

    def skippable(self, names: Collection[str]) -> set[str]:
        """The tests that need a disabled fixture would run all the same, without it."""
        return {name for name in names if name != cmake.KEYWORD and not self.launcher.is_fixture(name)}

    def execute(self, skip: Collection[str], plan: Plan) -> Execution:
        cases = self._inside_entries(plan, skip)
        separated = {*plan.locks, *plan.serial} & set(self.selected)
        if separated:
            say(f"Keeping {count(len(separated), 'test')} apart from others.")
        self._skip = skip
        ending = self.launcher.run_the_job(self._scripts(cases, plan), with_cases=cases.entries)
        execution = self._execution_of(ending, cases)
        logs = self._logs(ending, has_separations=bool(separated)) if ending.reports else []
        return execution._replace(supplements=[*execution.supplements, *logs])

    def unfinished(self) -> Unfinished:
        ending = self.launcher.ending_of_the_job
        if not (ending and self._cases and ending.console.is_file()):
            return Unfinished([], [])
        progress = Progress(ending.console)
        if ending.reports and progress.has_summary:
            return Unfinished([*ending.reports, *self._cases.bundle_so_far(ending)], [])
        # A memory check tells its defects only at the end, so until then no test is known to have passed it.
        has_results = progress.has_begun and not self.checks_memory
        files = [ending.console, *self._cases.bundle_so_far(ending)] if has_results else []
        return Unfinished(files, [str(test) for test in progress.running_tests()])

    def rerun(self, victims: Collection[Test], plan: Plan) -> Execution:
        return self._inside_entries(plan).rerun(victims)

    def tally(self) -> Tally:
        ending = self.launcher.ending_of_the_job
        if not (ending and ending.reports and self._cases):
            return Tally({}, {})
        tally = self._cases.with_cases(tally_of(ending.reports[0], len(self.selected)))
        return tally._replace(obstacle=self._obstacle_to_retries(ending) or tally.obstacle)

    def run_again(
        self, tests: Collection[Test], plan: Plan, deadline: float, *, is_retry: bool
    ) -> tuple[Execution, Tally]:
        """Cases run by themselves where their entry allows that. Any other entry runs whole."""
        of_the_job = self._inside_entries(plan)
        whole = {test.entry or test.name for test in tests if not (test.entry and of_the_job.can_narrow(test.entry))}
        whole = self.launcher.with_what_they_need(whole, set(self.selected) - set(self._skip))
        with self.ctest.until(deadline):
            narrow, of_cases = of_the_job.run_again([test for test in tests if test.entry and test.entry not in whole])
            if not whole:
                return narrow, of_cases
            if is_retry:  # Test.xml gives its time in whole seconds, and the server puts attempts in order by it
                time.sleep(min(max(math.floor(self._last_ended) + 1 - time.time(), 0), 1))
            cases = of_the_job.anew(whole)
            ending = self.launcher.run_in_turn(whole, self._scripts(cases, plan))
            execution = self._execution_of(ending, cases)
        if is_retry and self.checks_memory and any(map(has_defects, ending.reports)):
            execution = execution._replace(fault="The memory check found a defect on a retry.")
        tally = cases.with_cases(tally_of(ending.reports[0])) if ending.reports else Tally({}, {})
        reports = [*execution.reports, *narrow.reports]
        return (
            Execution(execution.code or narrow.code, reports, execution.fault or narrow.fault, execution.supplements),
            Tally({**tally.passed, **of_cases.passed}, {**tally.failed, **of_cases.failed}, tally.held_up),
        )

    def confirm(self, plan: Plan, known: Collection[Test], mended: Collection[Test]) -> Execution:
        """Only entries with cases need it: ctest has other exit codes for its own troubles."""
        return self._inside_entries(plan).confirm(known, mended)

    def can_run_alone(self, test: Test, plan: Plan) -> bool:
        return self._inside_entries(plan).can_run_alone(test) if test.entry else True

    def repeat(self, test: Test, plan: Plan, seconds: float) -> Repeat:
        if test.entry:
            return self._inside_entries(plan).repeat(test, seconds)
        script = cmake.quarantine_script([], self.launcher.raises(plan.limits))
        is_capped = seconds < self.launcher.limit_of(test.name, plan.limits)
        if is_capped:
            script += cmake.set_properties([test.name], f"TIMEOUT {seconds:.3f}")
        began = time.monotonic()
        ending = self.launcher.run_one(test.name, Scripts(script))
        was_cut = is_capped and ending.code != 0 and time.monotonic() - began >= seconds
        return Repeat(ending.reports, ending.code == 0, was_cut)

    def until_it_fails(self, test: Test) -> list[str]:
        place = self.given.only(FOLDER | PRESET | CONFIGURATION)
        entry = cmake.exactly(test.entry or test.name)
        return ["ctest", *place, "--output-on-failure", "--repeat-until-fail", str(TRIAL_REPEATS), "-R", entry]

    def _scripts(self, cases: EntryQuarantine, plan: Plan) -> Scripts:
        scripts = cases.scripts()
        script = cmake.quarantine_script(sorted(self._skip), self.launcher.raises(plan.limits))
        return scripts._replace(after=script + cmake.separation_script(plan.locks, plan.serial) + scripts.after)

    def _execution_of(self, ending: Ending, cases: EntryQuarantine) -> Execution:
        self._last_ended = time.time()
        if not ending.reports:
            return Execution(ending.code or 1, [], "ctest wrote no report.")
        report, *supplements = ending.reports
        supplements += cases.bundle(ending)
        if POST_TEST_FAILURE.search(ending.console.read_bytes()):
            fault = "A command that ctest runs after the tests failed."
        elif ending.code not in (0, self.launcher.step.failure_code):
            fault = f"ctest ended with {process.ending(ending.code)}."
        else:
            fault = cases.fault
        return Execution(ending.code, [report], fault, supplements=supplements)

    def _obstacle_to_retries(self, ending: Ending) -> str:
        if self._may_repeat:
            return "ctest repeats the tests by itself."
        if self.checks_memory and has_defects(ending.reports[-1]):
            return "the memory check found a defect, which a later pass would not undo."
        if self.checks_memory and ending.reports[0].stem == MEMORY_CHECK.report:
            return "this ctest does not report the tests that pass a memory check."
        return ""

    @property
    def _may_repeat(self) -> bool:
        return bool(self.given.only(REPEATING) or self.preset.setting("execution", "repeat"))

    def _inside_entries(self, plan: Plan, skip: Collection[str] = ()) -> EntryQuarantine:
        if not self._cases:
            tests = [test for test in self._selected_tests if test["name"] not in skip]
            of_preset = {name: value for name, value in self.preset.environment.items() if name.startswith("GTEST_")}
            forwarded = [*(self.preset.setting("execution", "testPassthroughArguments") or [])]
            env = {**self.ctest.env, **of_preset}
            entries = entries_with_cases(tests, plan.cases, env, forwarded + self.given.for_the_tests)
            self._cases = EntryQuarantine(EntryRunner(self.launcher, plan, entries))
        return self._cases

    def _logs(self, ending: Ending, *, has_separations: bool) -> list[Path]:
        """Those that show what Test.xml does not: earlier attempts, and which tests overlapped."""
        if self.launcher.step is not TEST:
            return []
        if self._may_repeat and RETRY.search(ending.console.read_bytes()):
            return [log for log in (ending.console, ending.log) if log.is_file()]
        if self.ctest.version >= REPORTS_START_TIMES:
            return []
        # That tests did not overlap, although they were allowed to, is evidence too.
        progress = Progress(ending.console)
        jobs = self.given.only(PARALLEL) or self.preset.setting("execution", "jobs")
        is_parallel = progress.overlapped or jobs or os.environ.get("CTEST_PARALLEL_LEVEL")
        if (is_parallel or has_separations) and progress.has_summary and not progress.running:
            return [progress.write(ending.console.with_name("progress.txt"))]
        return []

    def _listings(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Of all the build's tests, and of those that are selected."""
        configured, selection = self.given.only(CONFIGURATION | PRESET), self.given.only(SELECTING)
        if self.preset.setting("filter"):
            return self._listings_under_a_filter([*configured, *selection])
        everything = self.ctest.listing(configured)
        if not selection:
            return everything, everything
        reads_files = selection != self.given.only(SELECTING_BY_PATTERN)
        return everything, self.ctest.listing([*configured, *selection], needs_the_folder=reads_files)

    def _listings_under_a_filter(self, arguments: Sequence[str]) -> tuple[dict[str, Any], dict[str, Any]]:
        """No option lifts a preset's filter, so all tests are listed without the preset.

        Its configuration and environment can decide which tests exist. ctest notes those while it lists the selection.
        """
        noted = self.scratch / "settings.json"
        python = " ".join(map(cmake.argument, [sys.executable, "-I", "-c", PRINT_SETTINGS]))
        output = cmake.argument(noted.as_posix())
        script = f"execute_process(COMMAND {python} ${{CTEST_CONFIGURATION_TYPE}} OUTPUT_FILE {output})\n"
        chosen = self.ctest.listing(arguments, self.ctest.env_with(Scripts(script)), needs_the_folder=True)
        configuration, env = json.loads(noted.read_bytes())
        env.pop(SCRIPT_VARIABLE, None)
        return self.ctest.listing(["-C", *configuration] if configuration else [], env), chosen

    def _build_folder(self) -> Path:
        if folder := self.given.value(*FOLDER):
            return Path(folder)
        if self.preset.name is None:
            return Path.cwd()
        printed = process.answer_of("ctest", *self.given.only(CONFIGURATION | PRESET), "-N")
        if named := re.search(r"^Test project (.+?)\r?$", printed, re.MULTILINE):
            return Path(named[1])
        raise ClientError("ctest does not say which build folder this preset uses. Check its name, or add --test-dir.")
