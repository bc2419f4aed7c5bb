"""How a queue of reports drains with one and with two workers, on Redis and an outside PostgreSQL."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from urllib.parse import quote

from benchmarks.workload import Workload, placing
from lanewatch.stack.cluster import Cluster
from tests.api import Api
from tests.served import LANEWATCH, Served, free_port, wait_until

RUNS = 120


def measure(seed: int) -> Iterator[str]:
    workload = Workload(20_000, seed)
    reports = [workload.gtest_xml(run) for run in range(RUNS)]
    one, two = (_seconds_to_drain(reports, workers) for workers in (1, 2))
    yield f"{RUNS} queued runs: two workers are {one / two:.2f}x as fast as one ({two:.1f} s against {one:.1f} s)"


def _seconds_to_drain(reports: list[bytes], workers: int) -> float:
    with closing(Served()) as site, ExitStack() as running:

        def start(*command: str) -> None:
            process = subprocess.Popen(command, env=site.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            running.enter_context(process)
            running.callback(process.terminate)

        cluster, port = Cluster(site.folder), free_port()
        running.enter_context(cluster.in_use())
        site.env["DATABASE_URL"] = f"postgres://lanewatch@/lanewatch?host={quote(str(cluster.socket_folder()))}"
        site.env |= {"CELERY_BROKER_URL": f"redis://127.0.0.1:{port}/0", "LANEWATCH_SECRET_KEY": "benchmark"}
        start("redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "")
        api = Api("queue", site.create_project("queue"), site.url)
        start(*LANEWATCH, "web", "--port", str(site.port))
        wait_until(site.is_healthy)
        for run, report in enumerate(reports):
            api.upload(report, **placing(run))
        for _ in range(workers):
            start(*LANEWATCH, "worker", "--processes", "1")
        wait_until(lambda: api.get("status/")["uploads"] < len(reports))
        began = time.perf_counter()
        api.settle(600)
        return time.perf_counter() - began
