"""Python keeps the memory of its largest job. So a worker that has grown and fallen idle ends, and is started anew.

Its growth is counted from its own size at the start, which differs with the machine and with each release.
"""

import threading
import time
from collections.abc import Collection

import psutil

IDLE_SECONDS = 15
IDLE_CPU_SECONDS = 0.3  # more than polling and sweeping take in that time
LOOK_SECONDS = 0.1


def retire_when_grown(by_bytes: int, jobs: Collection[object]) -> None:
    """Call it when the worker is ready. `jobs` holds those that it is doing at any moment."""
    largest = psutil.Process().memory_info().rss + by_bytes
    threading.Thread(target=_watch, args=(largest, jobs), daemon=True).start()


def _watch(largest_bytes: int, jobs: Collection[object]) -> None:
    process = psutil.Process()
    while not (_falls_idle(jobs) and process.memory_info().rss > largest_bytes):
        pass
    process.terminate()  # it first finishes any job that it has taken meanwhile


def _falls_idle(jobs: Collection[object]) -> bool:
    """A job that waits for another service takes no processor time. Ending then would hold up all that comes next."""
    before = time.process_time()
    time.sleep(IDLE_SECONDS)
    while jobs:  # at the least a sweep, which comes as regularly as this does
        time.sleep(LOOK_SECONDS)
    return time.process_time() - before < IDLE_CPU_SECONDS
