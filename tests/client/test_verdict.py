"""The verdict on a run or a commit, as JSON and as Markdown."""

from ingest.models import Upload
from results.models import Scope
from results.projects import issue_token
from tests.api import Api
from tests.reports import ctest_inventory, gtest_xml

COMMIT = "0123456789abcdef"


def marks(verdict):
    return {one["test"]: (one["mark"], one["blocks"]) for one in verdict["failures"]}


def test_each_failure_of_a_pull_request_is_marked(api, project):
    for number, luck in enumerate("..x.x..x.x.."):
        broken = "failed" if number > 8 else "passed"
        api.run(number, {"flake": "failed" if luck == "x" else "passed", "broken": broken, "mine": "passed"})
    api.post("quarantine/", lane="cpu", test="flake", reason="flaky", mode="mute")
    run = api.run(12, dict.fromkeys(("flake", "broken", "mine"), "failed"), pr=7, commit=COMMIT, wait=1)["run_id"]

    uploader = Api(project.slug, issue_token(project, "ci", [Scope.UPLOAD]))
    verdict = uploader.get(f"runs/{run}/verdict.json")
    assert verdict["verdict"] == "failed"
    assert marks(verdict) == {
        "mine": ("new", True),
        "broken": ("already broken", True),
        "flake": ("known flake", False),
    }
    assert uploader.get(f"commits/{COMMIT[:7]}/verdict.json")["runs"] == [verdict]
    assert Api(project.slug, "").call("GET", f"runs/{run}/verdict.md").status == 401


def test_a_commit_passes_only_when_every_lane_has_all_its_results(api):
    def state():
        return api.get(f"commits/{COMMIT}/verdict.json")["verdict"]

    job = {"commit": COMMIT, "run": "7"}
    assert state() == "incomplete"
    api.upload(gtest_xml({"A.a": "passed"}), **job, source="a")
    api.upload(gtest_xml({"A.a": "failed"}), **job, trial=1)
    assert state() == "passed"

    api.upload(ctest_inventory({"B.b": None}), **job, source="b")
    assert state() == "incomplete"
    api.upload(gtest_xml({"B.b": "passed"}), **job, source="b")
    assert state() == "passed"

    for lane in ("cpu", "arm"):
        api.send(gtest_xml({"C.c": "failed"})[:-40], **job, source="c", lane=lane)
        assert state() == "incomplete"
        api.upload(gtest_xml({"C.c": "passed"}), **job, source="c", lane=lane)
        assert state() == "passed"

    api.upload(gtest_xml({"A.a": "passed"}), **job, lane="gpu", shard="1/2")
    assert state() == "incomplete"
    last = api.upload(gtest_xml({"B.b": "passed"}), **job, lane="gpu", shard="2/2")["uploads"][0]["id"]
    assert state() == "passed"
    Upload.objects.filter(id=last).update(state="pending")
    assert state() == "pending"


def test_a_job_answers_for_its_own_uploads(api):
    other = api.upload(gtest_xml({"A.a": "failed"}), run="7", source="a", wait=1)
    own = api.upload(gtest_xml({"B.b": "passed"}), run="7", source="b", wait=1)
    path = f"runs/{own['run_id']}/verdict.json"
    assert api.get(path)["verdict"] == api.get(path, upload=other["uploads"][0]["id"])["verdict"] == "failed"
    assert api.get(path, upload=own["uploads"][0]["id"])["verdict"] == "passed"
    assert api.call("GET", path, upload=[own["uploads"][0]["id"], 0]).status == 404


def test_names_stay_text_in_markdown_and_a_comment_stays_short(api):
    names = ["`x` @team <img src=x>", "a\n# [b](http://c)", *(f"{'long' * 100}{number}" for number in range(300))]
    api.run(1, dict.fromkeys(names, "failed"))
    comment = api.call("GET", "commits/c1/verdict.md").content.decode()
    assert comment.startswith("### Lanewatch: failed at `c1`\n")
    assert ": `` `x` @team <img src=x> `` (failed" in comment
    assert ": `a # [b](http://c)` (failed" in comment
    assert "222 more" in comment
    assert len(comment) < 65_536


def test_an_outage_is_marked_and_still_blocks(api):
    names = [f"kernel_{number}" for number in range(60)]
    for number in range(6):
        api.run(number, dict.fromkeys(names, "passed"))
    down = dict.fromkeys(names, ("failed", 0.1, "CUDA error: no CUDA-capable device is detected"))
    verdict = api.get(f"runs/{api.run(6, down, wait=1)['run_id']}/verdict.json")
    assert set(marks(verdict).values()) == {("outage", True)}
