"""From the first byte of the first upload to refreshed advice, against a bare parse of the same files."""

import subprocess
import time
from collections.abc import Callable, Iterator, Sequence

from benchmarks.workload import Workload, bare_parse, placing
from tests.api import Api
from tests.served import LANEWATCH, Served

Sender = Callable[[Served, Api, int, bytes], object]


def over_http(served: Served, api: Api, run: int, report: bytes) -> None:
    api.upload(report, **placing(run))


def as_ctest_submits(served: Served, api: Api, run: int, report: bytes) -> None:
    query = {"project": api.slug, "FileName": f"ci___cpu___{run}___XML___Test.xml", **placing(run)}
    assert api.call("PUT", f"{served.url}/submit.php", report, "text/xml", **query).status == 200


def with_the_client(served: Served, api: Api, run: int, report: bytes) -> None:
    (path := served.folder / "report.xml").write_bytes(report)
    options = [f"--{key}={value}" for key, value in placing(run).items()]
    env = served.env | {"LANEWATCH_URL": served.url, "LANEWATCH_PROJECT": api.slug, "LANEWATCH_TOKEN": api.token}
    subprocess.run([*LANEWATCH, "upload", "--lane=cpu", *options, path], env=env, check=True, capture_output=True)


def seconds_to_ingest(
    served: Served, api: Api, reports: Sequence[bytes], send: Sender = over_http, first: int = 0
) -> float:
    began = time.perf_counter()
    for run, report in enumerate(reports, first):
        send(served, api, run, report)
    api.settle(1200)
    return time.perf_counter() - began


def measure(seed: int) -> Iterator[str]:
    large, tiny = Workload(20_000, seed), Workload(10, seed)
    scenarios = [
        ("gtest XML over HTTP, 60 runs of 20,000", large.gtest_xml, 60, over_http),
        ("Test.xml over HTTP, 30 runs of 20,000", large.ctest_xml, 30, over_http),
        ("Test.xml by ctest's protocol, 30 runs of 20,000", large.ctest_xml, 30, as_ctest_submits),
        ("gtest XML with the client, 30 runs of 20,000", large.gtest_xml, 30, with_the_client),
        ("gtest XML over HTTP, 2,000 runs of 10", tiny.gtest_xml, 2000, over_http),
    ]
    with Served() as served:
        for number, (title, write, runs, send) in enumerate(scenarios):
            api = Api(f"p{number}", served.create_project(f"p{number}"), served.url)
            reports = [write(run) for run in range(runs)]
            began = time.perf_counter()
            results = sum(map(bare_parse, reports))
            bare = time.perf_counter() - began
            whole = seconds_to_ingest(served, api, reports, send)
            assert sum(sum(run["counts"].values()) for run in api.list("runs/")) == results
            speed = f"{results / whole:,.0f} results/s, {runs / whole:.0f} reports/s"
            yield f"{title}: {whole / bare:.1f}x a bare parse ({whole:.1f} s against {bare:.2f} s; {speed})"
