"""`lanewatch import` of a year of nightly runs on ten lanes, up to its advice, against a bare parse of the files."""

import os
import subprocess
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from benchmarks.costs import measured, new_project
from benchmarks.workload import FIRST_RUN, Workload, bare_parse
from tests.served import LANEWATCH, Served

# Lanes, nights and cases. The larger takes 5 GB of disk. IMPORT_SIZES=2,365,5000 measures another.
SIZES = os.environ.get("IMPORT_SIZES", "10,365,500 10,365,5000")
RUNS_A_NIGHT = 12  # a workload's runs are two hours apart


def measure(seed: int) -> Iterator[str]:
    for size in SIZES.split():
        lanes, nights, cases = map(int, size.split(","))
        yield from _measure(lanes, nights, Workload(cases, seed))


def _measure(lanes: int, nights: int, workload: Workload) -> Iterator[str]:
    with Served() as served:
        history = served.folder / "history"
        bare = _write_history(history, lanes, nights, workload)
        api = new_project(served, "imported")
        env = served.env | {"LANEWATCH_URL": served.url, "LANEWATCH_PROJECT": api.slug, "LANEWATCH_TOKEN": api.token}
        command = [*LANEWATCH, "import", history, "--pattern", "{lane}/{date}_{commit}", "--branch", "main"]
        for title in ("imported", "imported again"):
            began = time.perf_counter()
            with measured(served, api) as cost:
                subprocess.run(command, env=env, check=True, capture_output=True)
            waited = time.perf_counter() - began
            assert sum(one["runs"] for one in api.list("imports/")) == lanes * nights
            yield (
                f"{nights} nights of {workload.cases:,} cases on {lanes} lanes, {title}:"
                f" {cost.seconds / bare:.1f}x a bare parse in processor time,"
                f" and {waited / bare:.1f}x by the clock ({waited:.0f} s);"
                f" a run takes {cost.time_each(lanes * nights)} against {1000 * bare / lanes / nights:.1f} ms"
            )


def _write_history(folder: Path, lanes: int, nights: int, workload: Workload) -> float:
    """Returns the processor time of parsing it. The lanes run the same tests, with results of their own."""
    bare = 0.0
    for lane in range(lanes):
        (folder / f"lane{lane}").mkdir(parents=True)
        for night in range(nights):
            report = workload.gtest_xml(night * RUNS_A_NIGHT + lane)
            day = FIRST_RUN + timedelta(days=night)
            (folder / f"lane{lane}" / f"{day:%Y-%m-%d}_{night + 1:040x}.xml").write_bytes(report)
            began = time.process_time()
            bare_parse(report)
            bare += time.process_time() - began
    return bare
