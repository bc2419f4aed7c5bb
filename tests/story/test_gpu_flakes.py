import shutil
from itertools import count

import pytest

from tests.story.checkout import Checkout
from tests.story.reading import advice, newest_results

CTEST = ("ctest", "--", "--test-dir", "build", "-j2")
CULPRIT, FLAKE = "Gather.RandomIndex", "Codec.Jpeg"
HOGS = {"train_all", "infer_all"}
MOST_NIGHTS = 30  # a busy machine can blur an overlap, and then it takes more than the usual number


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return Checkout(tmp_path_factory.mktemp("story") / "imaging")


@pytest.mark.slow
def test_a_cascade_a_collision_and_a_flaky_case_each_get_their_own_remedy(api, checkout, ci):
    nights = count()

    def night():
        checkout.commit()
        shutil.rmtree(checkout.build / "Testing", ignore_errors=True)  # or ctest starts last night's failures first
        return ci("gpu", *CTEST, NIGHT=str(next(nights)))

    endings = [night() for _ in range(15)]
    assert f"new: {CULPRIT} in gather_all (failed, device assert) took 3 down with it" in endings[2].said
    assert f"new: {FLAKE} in codec_all (failed)" in endings[3].said
    assert any("Infer.Batch in infer_all (failed, out of memory)" in ended.said for ended in endings)
    while not any(action == "serialize" for action, _, _ in advice(api)) and len(endings) < MOST_NIGHTS:
        endings.append(night())

    items = advice(api)
    expected = {("disable", "gpu", CULPRIT), ("disable", "gpu", FLAKE), *(("serialize", "gpu", hog) for hog in HOGS)}
    assert set(items) == expected
    assert "took the 3 tests after it down" in items["disable", "gpu", CULPRIT]["reason"]
    assert "overlapped" in items["serialize", "gpu", "infer_all"]["reason"]
    for what in (("disable", "gpu", CULPRIT), ("disable", "gpu", FLAKE), ("serialize", "gpu", "infer_all")):
        api.post(f"recommendations/{items[what]['id']}/accept/")

    def separations():
        api.settle()
        return {one["test"]: one["state"] for one in api.list("separations/")}

    assert separations() == dict.fromkeys(HOGS, "waiting")
    green = [night() for _ in range(6)]
    while "waiting" in separations().values() and len(green) < MOST_NIGHTS:
        green.append(night())
    assert separations() == dict.fromkeys(HOGS, "worked")
    assert {ended.code for ended in green} == {0}
    assert "Skipping 1 quarantined case in gather_all" in green[-1].said
    results = newest_results(api, "gpu")
    assert {name for name, outcome in results.items() if outcome != "passed"} == {CULPRIT, FLAKE}
    assert {action for action, _, _ in advice(api)} <= {"trial"}
