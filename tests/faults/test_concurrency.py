import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api import Api
from tests.reports import gtest_xml

UPLOADERS, RUNS, CASES = 32, 3, 40


@pytest.mark.slow
def test_32_uploaders_send_shards_and_new_names_for_the_same_runs(served):
    api = Api("crowd", served.create_project("crowd"), served.url)
    logged = len(served.log)

    def send(job):
        lane, run, shard = job
        results = {f"Run{run}Shard{shard}.Case{case}": "passed" for case in range(1, CASES)}
        results[f"Shard{shard}.Fails"] = ("failed", 1, "the same words everywhere")
        return api.send(gtest_xml(results), lane=lane, commit=f"c{run}", shard=f"{shard}/16", wait=shard % 2).status

    jobs = [(lane, run, shard) for lane in ("cpu", "gpu") for run in range(RUNS) for shard in range(1, 17)] * 2
    random.Random(1).shuffle(jobs)
    with ThreadPoolExecutor(UPLOADERS) as pool:
        assert set(pool.map(send, jobs)) <= {200, 202}
    api.settle()
    runs = api.list("runs/")
    assert [(run["counts"], run["incomplete"]) for run in runs] == [
        ({"passed": 16 * (CASES - 1), "failed": 16}, "")
    ] * 6
    assert len(api.list("tests/", limit=2000)) == 16 * (RUNS * (CASES - 1) + 1)
    assert len(api.list("uploads/", state="stored")) == len(api.list("uploads/", state="repeat")) == len(jobs) // 2
    assert "Traceback" not in served.log[logged:]
