"""A worker ends itself once it has grown and has nothing to do."""

import subprocess
import sys

WORKER = """
import time
from lanewatch.stack import retiring

retiring.IDLE_SECONDS = retiring.LOOK_SECONDS = 0.02
large_from_the_start, jobs = b"x" * 2**25, set()
retiring.retire_when_grown(2**24, jobs)
time.sleep(0.2)
print("stays while it has not grown", flush=True)
jobs.add("waits for a receiver")
time.sleep(0.05)
kept = b"x" * 2**25
time.sleep(0.2)
print("stays while it has a job", flush=True)
jobs.clear()
time.sleep(30)
print("stays for ever")
"""


def test_a_worker_retires_only_when_it_has_grown_and_is_idle():
    ended = subprocess.run([sys.executable, "-c", WORKER], capture_output=True, text=True)
    assert ended.stdout.splitlines() == ["stays while it has not grown", "stays while it has a job"]
