from pathlib import Path

import pandas as pd
import pytest

from analytics.history import LaneFacts
from analytics.peers.snapshot import PeerInMemory
from benchmarks.advice import collisions, disabling
from benchmarks.advice.flakiness import OURS, TUNED, TUNING, errors
from benchmarks.advice.h100 import read_h100
from benchmarks.advice.recorded import read_lanes
from benchmarks.advice.returns import follow
from benchmarks.advice.rules import PUBLISHED
from tests.analytics.lanes import judge

LAMMPS = Path(__file__).parents[3] / "shared" / "histories" / "lammps_ctest.csv.gz"


def test_simulated_flakes_are_judged_better_than_by_other_rules():
    table = errors(TUNING[:3], [50])[0]["errors"]
    assert table[OURS] * 5 <= table[list(PUBLISHED)].min()
    assert table[OURS] <= table[TUNED]


def test_simulated_advice_to_disable_is_borne_out_and_reaches_the_strong_flakes():
    counts = disabling.simulated(TUNING[:4], [50, 51])[0].loc["all"]
    assert counts["advised"] >= 0.9 * counts["strong flakes"] > 0
    assert counts["borne out"] >= 4 * counts["not borne out"]


def test_the_backtest_holds_advice_against_later_runs_only():
    items = disabling.real_items("h100", read_h100())
    ours = items[items["rule"] == OURS]
    # Gather.RandomIndex fails to the end. Sum.IsRepeatable fails for the last time in run 16 of 40.
    culprit, repeatable = (set(its["verdict"]) for _, its in ours.groupby("pair"))
    assert culprit == {"borne out", "open"}
    assert repeatable == {"borne out", "not borne out", "open"}


@pytest.mark.slow
def test_simulated_cures_return_sooner_than_150_passes_and_others_hardly_ever():
    tests = pd.concat(follow(seed, repeats=1) for seed in (50, 51))
    assert tests.loc[tests["cured"], "runs"].fillna(150).median() <= 75
    assert tests.dropna()["cured"].mean() > 0.9


@pytest.mark.slow
@pytest.mark.skipif(not LAMMPS.exists(), reason="the LAMMPS history is not beside the checkout")
def test_lammps_has_two_flakes_and_its_vanished_tests_are_exclusions():
    lanes, names = read_lanes(LAMMPS)
    peers = {lane.name: PeerInMemory(LaneFacts(lane.name), judge(lane.history()).snapshot) for lane in lanes}
    said = {lane.name: judge(lane.history(), *(p for name, p in peers.items() if name != lane.name)) for lane in lanes}
    arm = said.pop("linux-arm64")
    flakes = {"MolPairStyle:e3b", "MolPairStyle:hybrid_tip4p_long"}
    assert {(names[one.test_id], one.kind) for one in arm.findings} == {(name, "flaky") for name in flakes}
    assert {names[item.test_id] for item in arm.recommendations if item.action != "trial"} == flakes
    assert [period.before.split()[0] for period in arm.exclusions] == ["failed"] * 13
    assert not any(other.findings or other.exclusions for other in said.values())


@pytest.mark.slow
def test_advice_on_simulated_collisions_cascades_and_cases_is_right_and_finds_most():
    """Load from many unrelated tests, and flakes that run out of memory, are left out: docs/advice.md counts them."""
    by_advice, by_collision = collisions.score(collisions.TUNING[:4], range(4))
    by_advice.loc[collisions.SERIALIZE, "given"] -= by_advice.loc[collisions.SERIALIZE, collisions.MEMORY_FLAKES]
    by_advice.loc[collisions.FLAKE, "findable"] -= by_advice.loc[collisions.FLAKE, collisions.MEMORY_FLAKES]
    assert (by_advice["right"] >= 0.95 * by_advice["given"]).all()
    longest = by_collision.loc["longest", "out of memory"]
    assert longest["others found"] == longest["others"] > 0
    for table in (by_collision.drop(("load", "other")), by_advice.drop(collisions.SERIALIZE)):
        assert table["found"].sum() >= 0.9 * table["findable"].sum()
