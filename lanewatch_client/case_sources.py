"""Adds to ctest's inventory the source file of each entry that runs one gtest case, since that file decides its owners.

gtest_discover_tests records the file only from CMake 4.2 on. Each binary knows it, and is asked once.
"""

from __future__ import annotations

import os
import subprocess
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, NamedTuple

from lanewatch_client import gtest_detection
from lanewatch_client.ctest_entry import ONE_CASE, assignments
from lanewatch_client.gtest_report import identities_in, read_report
from lanewatch_client.process import TOOL_SECONDS

SOURCE_PROPERTY = "DEF_SOURCE_LINE"  # CMake's own, as FILE:LINE
MARK_OF_DISCOVERY = "--gtest_also_run_disabled_tests"  # gtest_discover_tests puts it after each filter
MOST_AT_ONCE = 8


class _Binary(NamedTuple):
    """How an entry starts it, up to the filter."""

    command: tuple[str, ...]
    folder: Path
    variables: tuple[str, ...]  # NAME=VALUE


def add_sources(
    tests: Sequence[dict[str, Any]], selected: Collection[str], env: Mapping[str, str], scratch: Path
) -> None:
    """Changes the `selected` ones among the inventory's `tests`. A binary that does not answer changes nothing."""
    entries_of = defaultdict(list)
    for test in tests:
        if test["name"] in selected and (found := _binary_and_case(test)):
            binary, case = found
            entries_of[binary].append((test, case))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_AT_ONCE)) as pool:
        listings = pool.map(lambda binary: _listing_of(binary, env, scratch), entries_of)
        for entries, listing in zip(entries_of.values(), listings):
            for test, case in entries:
                if (said := listing.get(case, {})).get("file"):
                    source = {"name": SOURCE_PROPERTY, "value": f"{said['file']}:{said.get('line', '')}"}
                    test.setdefault("properties", []).append(source)


def _binary_and_case(test: Mapping[str, Any]) -> tuple[_Binary, str] | None:
    """A launcher may do anything, so only one that CMake has itself listed the cases through is started."""
    command = test.get("command", [])
    properties = {one["name"]: one["value"] for one in test.get("properties", ())}
    place = next((place for place, word in enumerate(command) if ONE_CASE.fullmatch(word)), 0)
    has_no_launcher, was_discovered = place == 1, MARK_OF_DISCOVERY in command[place + 1 : place + 2]
    if SOURCE_PROPERTY in properties or not (has_no_launcher or was_discovered):
        return None
    folder, variables = Path(properties.get("WORKING_DIRECTORY", "")), tuple(properties.get("ENVIRONMENT", ()))
    return _Binary(tuple(command[:place]), folder, variables), command[place].partition("=")[2]


def _listing_of(binary: _Binary, env: Mapping[str, str], scratch: Path) -> dict[str, dict[str, str]]:
    if gtest_detection.examine(binary.command, binary.folder).place is None:
        return {}
    path = Path(mkdtemp(dir=scratch), "listing.xml")
    with suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run(
            [*binary.command, "--gtest_filter=*", "--gtest_list_tests", f"--gtest_output=xml:{path}"],
            cwd=binary.folder,
            env={**env, **assignments(binary.variables)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=TOOL_SECONDS,
        )
    listing = read_report(path)
    return {} if listing is None else identities_in(listing)
