"""A CODEOWNERS file of 5,000 lines against none: steady ingest, and the pages of a project of 400,000 tests."""

from collections.abc import Iterator
from itertools import product
from urllib.request import urlopen

from benchmarks.costs import measured, new_project
from benchmarks.workload import placing
from tests.api import Api
from tests.owners import send_codeowners
from tests.reports import gtest_xml
from tests.served import Served

FILES, CASES_A_FILE, FILES_A_FOLDER, TEAMS = 8000, 50, 2, 200
STEADY_FILES, FAILING_FILES, STEADY_RUNS, SAMPLES = 400, 8, 8, 10
PATHS = [f"test/area{file // 100}/part{file // FILES_A_FOLDER}/op{file}_test.cu" for file in range(FILES)]
PAGES = ("", "flaky/", "recommendations/", "search/", "search/?q=Op77", "tests/1/")
OWNERS_PAGES = (
    "owners/",
    "owners/team/?owner=@org/team7",
    "flaky/?owner=@org/team7",
    "search/?owner=@org/team7",
    "search/?owner=none",
    "activity/?owner=@org/team7",
)


def measure(seed: int) -> Iterator[str]:
    yield _steady_ingest()
    yield from _large_project()


def _steady_ingest() -> str:
    """Two like projects take turns, and each run is analysed before the next comes."""
    with Served() as served:
        plain, owned = (new_project(served, slug) for slug in ("plain", "owned"))
        report, seconds = _report(STEADY_FILES), {plain: 0.0, owned: 0.0}
        send_codeowners(owned, _lines(0), PATHS)
        for run, api in product(range(1 + STEADY_RUNS), seconds):
            with measured(served, api) as cost:
                api.upload(report, **placing(run))
            seconds[api] += cost.seconds if run else 0  # the first stores the names
    return f"Steady runs of {STEADY_FILES * CASES_A_FILE:,} tests with owners: {seconds[owned] / seconds[plain]:.2f}x"


def _large_project() -> Iterator[str]:
    with Served() as served:
        api = Api("owned", served.create_project("owned", "--public"), served.url)
        with measured(served, api) as first_run:
            api.upload(_report(FILES), **placing(0) | {"lane": "all"})
        for run in range(1, 1 + STEADY_RUNS):
            api.upload(_report(STEADY_FILES, FAILING_FILES if run > 2 else 0), **placing(run) | {"lane": "some"})
        api.settle()
        pages = {page: _page_seconds(served, page) for page in PAGES}

        for what, lines in (("The first", _lines(0)), ("A wholly changed", _lines(1))):
            with measured(served, api) as cost:
                assert send_codeowners(api, lines, PATHS).status == 200
            yield f"{what} file: {cost.seconds:.1f} s, where the tests' first run took {first_run.seconds:.1f} s"
        assert len(api.list("owners/")) == TEAMS
        for page, before in pages.items():
            yield f"/{page}: {1000 * before:.0f} ms, then {1000 * _page_seconds(served, page):.0f} ms"
        for page in OWNERS_PAGES:
            yield f"/{page}: {1000 * _page_seconds(served, page):.0f} ms"
        with measured(served, api) as cost:
            api.post("owner-rules/", by="name", pattern="Op1*", owners=["@org/team1"])
        yield f"A rule by name: {cost.seconds:.1f} s"


def _lines(shift: int) -> str:
    folders = [f"/{path.rpartition('/')[0]}/" for path in PATHS[::FILES_A_FOLDER]]
    patterns = [*folders, *(f"op{file}_*.cu" for file in range(0, FILES, 8))]
    return "\n".join(f"{pattern} @org/team{(place + shift) % TEAMS}" for place, pattern in enumerate(patterns))


def _report(files: int, failing_files: int = 0) -> bytes:
    file_of = {f"Op{file}.Case{case}": file for file in range(files) for case in range(CASES_A_FILE)}
    outcomes = {name: "failed" if file < failing_files else "passed" for name, file in file_of.items()}
    attributes = {name: {"file": f"/ci/src/{PATHS[file]}"} for name, file in file_of.items()}
    report: bytes = gtest_xml(outcomes, attributes=attributes)
    return report


def _page_seconds(served: Served, page: str) -> float:
    address = f"{served.url}/p/owned/{page}"
    urlopen(address).read()
    with measured(served) as cost:
        for _ in range(SAMPLES):
            urlopen(address).read()
    return (cost.seconds_by_role["web"] + cost.seconds_by_role["postgres"]) / SAMPLES
