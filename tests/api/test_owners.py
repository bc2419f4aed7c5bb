"""Which CODEOWNERS file applies, and owners in the API's lists."""

import gzip

import pytest

from accounts.tokens import issue_token
from notify.codehost.models import Ticket
from results.models import Codeowners, Project
from tests.api import Api
from tests.owners import CODEOWNERS, owners_by_test, send_codeowners, with_files


def offer(api, upload, digest):
    return api.post("codeowners/offer/", run_id=upload["run_id"], digest=digest)["wanted"]


@pytest.mark.usefixtures("without_analysis")
def test_only_the_newest_file_of_the_tracked_branch_applies(api):
    def run(day, **query):
        return api.run(day, {"gemm": "passed"}, wait=1, **query)

    def sent(upload, owner):
        return send_codeowners(api, f"* {owner}", run_id=upload["run_id"], digest=owner).json["stored"]

    release = run(9, lane="release", branch="v1")
    assert sent(release, "@v1")
    assert sent(run(2), "@a")
    assert not offer(api, run(5), "@a")
    others = [
        run(4, lane="slow"),
        run(1),
        run(6, pr="7"),
        run(7, branch="topic"),
        run(10, lane="release", branch="v1"),
    ]
    assert not any(offer(api, upload, "@b") or sent(upload, "@b") for upload in others)
    assert api.get("codeowners/") == {
        "path": "",
        "host": "github",
        "branch": "main",
        "commit": "c5",
        "skipped_lines": [],
    }
    assert offer(api, newer := run(8), "@b")
    assert sent(newer, "@b")


@pytest.mark.usefixtures("without_analysis")
def test_files_as_people_save_them_and_bad_ones(api, project):
    for saved in ("* @é\r\n".encode("utf-8-sig"), "* @é\r\n".encode("utf-16"), gzip.compress("* @é\r\n".encode())):
        assert api.call("POST", "codeowners/", saved).status == 200
        assert Codeowners.objects.get().text == "* @é\r\n"
    assert api.call("POST", "codeowners/", gzip.compress(b"#" * 3_000_001)).status == 413
    assert api.call("POST", "codeowners/", b"\x7fELF\x02\x01\0\0").status == 400
    assert api.call("POST", "codeowners/", b"* @x", run_id=404).status == 400
    assert Api(project.slug, issue_token(project, "ci", ["upload"])).call("POST", "codeowners/", b"* @x").status == 403
    assert Codeowners.objects.get().text == "* @é\r\n"
    assert send_codeowners(api, "* @a\n* b").json["skipped_lines"] == [2]


def test_every_list_has_owners_and_a_filter_which_lets_no_visitor_check_an_address(api, project, burst):
    with burst():
        for day in range(6):
            api.run(day, with_files(outcome="failed" if day > 1 else "passed"))
    run_id = api.list("runs/")[0]["id"]
    send_codeowners(api, CODEOWNERS)
    for path in ("tests/", "findings/", "recommendations/", f"runs/{run_id}/results/", f"runs/{run_id}/failures/"):
        assert owners_by_test(api, path, owner="@numkern/BLAS") == {"Gemm.Half": ["@NumKern/blas"]}, path
        assert owners_by_test(api, path, owner="none") == {"Io.Reads": []}, path
    [problem] = api.list("problems/", owner="@numkern/fft")
    assert "@numkern/fft" in problem["owners"]
    assert api.list("problems/", owner="@strangers") == []
    Ticket.objects.create(project=project).subjects.create(problem_id=problem["id"])
    assert [len(api.list("tickets/", owner=owner)) for owner in ("@numkern/fft", "@strangers")] == [1, 0]
    assert ["@NumKern/blas"] in [one["owners"] for one in api.get(f"runs/{run_id}/verdict.json")["failures"]]

    Project.objects.update(public=True)
    visitor = Api(project.slug, "")
    assert owners_by_test(visitor)["Fft.Prime"] == ["@numkern/fft", "[hidden]"]
    assert [one["owner"] for one in visitor.list("owners/")] == ["@NumKern/blas", "@numkern/fft"]
    for path in ("findings/", f"runs/{run_id}/results/"):
        assert api.list(path, owner="ann@example.org")
        assert not visitor.list(path, owner="ann@example.org")
