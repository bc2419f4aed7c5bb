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

# The full size takes 5 GB of disk. IMPORT_SIZE=LANES,NIGHTS,CASES measures another.
LANES, NIGHTS, CASES = map(int, os.environ.get("IMPORT_SIZE", "10,365,5000").split(","))
RUNS_A_NIGHT = 12  # a workload's runs are two hours apart


def measure(seed: int) -> Iterator[str]:
    with Served() as served:
        history = served.folder / "history"
        bare = _write_history(history, seed)
        api = new_project(served, "imported")
        env = served.env | {"LANEWATCH_URL": served.url, "LANEWATCH_PROJECT": api.slug, "LANEWATCH_TOKEN": api.token}
        command = [*LANEWATCH, "import", history, "--pattern", "{lane}/{date}_{commit}", "--branch", "main"]
        for title in ("imported", "imported again"):
            began = time.perf_counter()
            with measured(served, api) as cost:
                subprocess.run(command, env=env, check=True, capture_output=True)
            waited = time.perf_counter() - began
            assert sum(one["runs"] for one in api.list("imports/")) == LANES * NIGHTS
            yield (
                f"{NIGHTS} nights of {CASES:,} cases on {LANES} lanes, {title}: {cost.seconds / bare:.1f}x a bare parse"
                f" in processor time, and {waited / bare:.1f}x by the clock ({waited:.0f} s);"
                f" a run takes {cost.time_each(LANES * NIGHTS)} against {1000 * bare / LANES / NIGHTS:.1f} ms"
            )


def _write_history(folder: Path, seed: int) -> float:
    """Returns the processor time of parsing it. The lanes run the same tests, with results of their own."""
    workload, bare = Workload(CASES, seed), 0.0
    for lane in range(LANES):
        (folder / f"lane{lane}").mkdir(parents=True)
        for night in range(NIGHTS):
            report = workload.gtest_xml(night * RUNS_A_NIGHT + lane)
            day = FIRST_RUN + timedelta(days=night)
            (folder / f"lane{lane}" / f"{day:%Y-%m-%d}_{night + 1:040x}.xml").write_bytes(report)
            began = time.process_time()
            bare_parse(report)
            bare += time.process_time() - began
    return bare
