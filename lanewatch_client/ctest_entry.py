"""A CTest entry that runs many gtest cases, and how to give its binary a flag without disturbing its own."""

from __future__ import annotations

import os
import re
import shutil
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lanewatch_client import gtest_detection, gtest_flags

MPI_LAUNCHER = re.compile(r"(mpirun|mpiexec|orterun|srun|jsrun|aprun)\b")
# Ranks that share a report's name overwrite each other. This shell names one for its rank and then becomes that rank.
EACH_RANK_ITS_REPORT = 'export GTEST_OUTPUT="${GTEST_OUTPUT:+$GTEST_OUTPUT$(uname -n)-$$.xml}"; exec "$0" "$@"'
HAS_NO_VARIABLE = {"list_tests"}
ONE_CASE = re.compile(r"--gtest_filter=[^*?:-]+\.[^*?:-]+")
# The most that Linux takes in one argument or variable is 128 KiB, and Windows' cmd.exe takes 8,191 characters in all.
LONGEST_FILTER = 6000 if os.name == "nt" else 100_000


class Change(NamedTuple):
    """How an entry is started instead."""

    command: list[str] | None  # None leaves it as it is
    environment: list[str]  # NAME=VALUE, to follow its ENVIRONMENT
    modifications: list[str]  # to follow its ENVIRONMENT_MODIFICATION


class Entry:
    def __init__(self, test: Mapping[str, Any], env: Mapping[str, str], forwarded: Sequence[str]) -> None:
        """From its part of ctest's inventory, ctest's environment, and the arguments that ctest gives every test."""
        self.name: str = test["name"]
        self.command: list[str] = test["command"]
        self.properties = {one["name"]: one["value"] for one in test.get("properties", ())}
        self.folder = Path(self.properties.get("WORKING_DIRECTORY", ""))
        self._found = gtest_detection.examine(self.command, self.folder)
        self._out_of_reach = " ".join([self._found.scripts, *forwarded]).lower()
        self._variables = dict(env)
        self._variables.update(assignments(self.properties.get("ENVIRONMENT", ())))
        self._modified = assignments(self.properties.get("ENVIRONMENT_MODIFICATION", ()))
        self._variables.update({name: how.partition(":")[2] for name, how in self._modified.items()})
        self._variables.update(assignments(self.command))  # as after `cmake -E env`

    @property
    def is_gtest(self) -> bool:
        return self._found.has_binary

    @property
    def shows_its_binary(self) -> bool:
        return self._found.place is not None

    def value(self, flag: str) -> str:
        """As the binary sees it. An argument outranks a variable."""
        given = gtest_flags.last_given(flag, self.command, self.folder)
        return given.value if given else self._variables.get(_variable(flag), "")

    def can_set(self, flag: str) -> bool:
        """Not where the flag is decided in a place that the client cannot read or cannot follow, such as a script."""
        is_computed = not self._modified.get(_variable(flag), "set:").startswith("set:")
        is_in_a_script = f"gtest_{flag}" in self._out_of_reach or "flagfile" in self._out_of_reach
        has_macro = "$" in self._variables.get(_variable(flag), "")
        return not (is_computed or is_in_a_script or has_macro or gtest_flags.lacks_a_file(self.command, self.folder))

    @property
    def own_output(self) -> str:
        """Where the project itself has the report written, as FORMAT:PATH."""
        bazel_report = self._variables.get("XML_OUTPUT_FILE")
        return self.value("output") or (f"xml:{bazel_report}" if bazel_report else "")

    @property
    def is_sharded(self) -> bool:
        return self.value("total_shards") not in ("", "1") or "gtest_total_shards" in self._out_of_reach

    def changed(self, flags: Mapping[str, str], scratch: Path) -> Change:
        """Each flag is set where it outranks the entry's own. A variable does, unless the command has the flag."""
        command, environment, modifications = list(self.command), [], []
        for flag, value in flags.items():
            variable, given = _variable(flag), gtest_flags.last_given(flag, command, self.folder)
            assigned = [place for place, word in enumerate(command) if word.startswith(f"{variable}=")]
            if len(value.encode()) > LONGEST_FILTER:
                (scratch / "flags").write_bytes(f"--gtest_{flag}={value}\n".encode())
                command.insert(given.place + 1 if given else len(command), f"--gtest_flagfile={scratch / 'flags'}")
            elif given or flag in HAS_NO_VARIABLE:
                command.insert(given.place + 1 if given else len(command), f"--gtest_{flag}={value}")
            elif assigned:
                command[assigned[-1]] = f"{variable}={value}"
            elif variable in self._modified:
                modifications.append(f"{variable}=set:{value}")
            else:
                environment.append(f"{variable}={value}")
        if "output" in flags and not self.own_output and (rank := self._place_of_a_rank()):
            command[rank:rank] = ["/bin/sh", "-c", EACH_RANK_ITS_REPORT]
        return Change(None if command == self.command else command, environment, modifications)

    def _place_of_a_rank(self) -> int | None:
        """The binary's, where an MPI launcher starts it directly. A tool between them must not be handed a shell."""
        before = self.command[: self._found.place or 0]
        launchers = [place for place, word in enumerate(before) if MPI_LAUNCHER.match(Path(word).name)]
        if os.name == "nt" or not launchers or any(map(shutil.which, before[launchers[0] + 1 :])):
            return None
        return self._found.place


def entries_with_cases(
    tests: Sequence[Mapping[str, Any]], known: Collection[str], env: Mapping[str, str], forwarded: Sequence[str]
) -> dict[str, Entry]:
    """By name. `known` names those in which the server has seen cases, however well their scripts hide the binary."""
    uses_of_name = Counter(test["name"] for test in tests)
    candidates = (
        Entry(test, env, forwarded)
        for test in tests
        if test.get("command") and uses_of_name[test["name"]] == 1 and not _is_one_case(test)
    )
    return {
        entry.name: entry
        for entry in candidates
        if (entry.is_gtest or entry.name in known) and not entry.properties.get("WILL_FAIL")
    }


def _is_one_case(test: Mapping[str, Any]) -> bool:
    """As gtest_discover_tests makes them. It stays a test under the entry's name, as it does without the client."""
    filters = [word for word in test["command"] if word.startswith("--gtest_filter=")]
    return bool(filters and ONE_CASE.fullmatch(filters[-1]))


def _variable(flag: str) -> str:
    return f"GTEST_{flag.upper()}"


def assignments(words: Sequence[str]) -> dict[str, str]:
    return {name: value for name, equals, value in (word.partition("=") for word in words) if equals}
