"""A real history, from the LAMMPS developers, replayed over HTTP."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.api import Api

SHARED = Path(__file__).parents[3] / "shared"
INTERMITTENT = {("linux-arm64", "MolPairStyle:e3b"), ("linux-arm64", "MolPairStyle:hybrid_tip4p_long")}


@pytest.mark.slow
@pytest.mark.skipif(not SHARED.exists(), reason="the histories are not beside the checkout")
def test_no_result_is_lost_and_only_the_intermittent_tests_are_flaky(served):
    api = Api("lammps", served.create_project("lammps", "--public"), served.url)
    history = SHARED / "histories/lammps_ctest.csv.gz"
    subprocess.run([sys.executable, SHARED / "tools/replay.py", served.url, api.slug, api.token, history], check=True)
    api.settle()
    runs = api.list("runs/")
    assert (len(runs), sum(sum(run["counts"].values()) for run in runs)) == (478, 379_515)
    assert {(one["lane"], one["test"]) for one in api.list("findings/", kind="flaky")} == INTERMITTENT
    assert {(one["lane"], one["test"]) for one in api.list("recommendations/", action="disable")} == INTERMITTENT
    assert b"MolPairStyle" in api.call("GET", f"{served.url}/p/lammps/").content
