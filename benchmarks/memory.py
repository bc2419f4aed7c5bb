"""What the stack holds when idle, and what one very long report adds to a worker."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress

import psutil

from benchmarks.ingest import seconds_to_ingest
from benchmarks.workload import Workload
from tests.api import Api
from tests.served import Served

MB = 10**6


def idle(served: Served) -> str:
    used = [process.memory_full_info() for process in served.processes()]
    shared_once, summed = (sum(getattr(one, kind) for one in used) / MB for kind in ("pss", "rss"))
    return f"{shared_once:.0f} MB (PSS; {summed:.0f} MB as a sum of RSS)"


def measure(seed: int) -> Iterator[str]:
    for cases in (200_000, 2_000_000):
        report = Workload(cases, seed).gtest_xml(0)
        with Served() as served:
            api = Api("long", served.create_project("long"), served.url)
            if cases == 200_000:
                yield f"The whole stack, idle: {idle(served)}"
            workers = [process for process in served.processes() if "worker" in process.cmdline()]
            before = {worker: worker.memory_info().rss for worker in workers}
            growth, done = [0], threading.Event()
            watcher = threading.Thread(target=_watch, args=(before, growth, done))
            watcher.start()
            seconds = seconds_to_ingest(served, api, [report])
            done.set()
            watcher.join()
            assert sum(api.list("runs/")[0]["counts"].values()) == cases
            yield f"One report of {cases:,} new cases: {seconds:.1f} s, {max(growth) / MB:.0f} MB above the idle worker"


def _watch(before: dict[psutil.Process, int], growth: list[int], done: threading.Event) -> None:
    while not done.is_set():
        with suppress(psutil.NoSuchProcess):
            growth.extend(worker.memory_info().rss - rss for worker, rss in before.items())
        time.sleep(0.01)
