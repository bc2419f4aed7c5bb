"""The command together with the server."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from advice.models import Event, Finding, LaneWeek, Problem
from advice.refresh import lane as refreshing
from ingest.importers import parcels, sending
from ingest.models import Upload
from lanewatch_client.stopping import Stopped
from results.models import Lane, Run, Test
from tests.api import FIRST_DAY
from tests.dashboards.story import signed_in
from tests.ingest.importers.histories import console, night, tarred, write
from tests.reports import ctest_xml

NIGHTS = 16


def nightlies():
    def results(day):
        states = {"gemm": "passed", "racy": "failed" if day % 4 == 1 else "passed"}
        return states | {"fft": "failed" if day > 10 else "passed", "nccl": "disabled" if day > 8 else "passed"}

    return {f"{day}/Test.xml": night(day, results(day), OSPlatform="aarch64") for day in range(NIGHTS)}


def test_a_lane_that_is_analysed_first_says_nothing_of_the_others(imported, tmp_path):
    files = {f"gpu/{name}": report for name, report in nightlies().items()}
    files |= {f"multi-gpu/{day}/Test.xml": night(day, {"nccl": "passed"}) for day in range(NIGHTS)}
    imported(write(tmp_path / "old", files), "--pattern", "{lane}/{run}")
    assert Event.objects.get(kind="excluded").details == "Disabled since 11 Mar 2026."


def test_an_interrupted_import_goes_on_and_ends_with_advice(imported, api, tmp_path, monkeypatch):
    analysed, analyse = [], refreshing.refresh_lane
    monkeypatch.setattr(refreshing, "refresh_lane", lambda lane: (analysed.append(lane), analyse(lane)))
    monkeypatch.setattr(sending, "PARCEL_RUNS", 5)
    monkeypatch.setattr("api.throttling.FILES_A_MINUTE", 1)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_SHA", "f" * 40)
    old = write(tmp_path / "old", nightlies())
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Stopped):
        patch.setattr(sending.Sender, "finish", lambda _: (_ for _ in ()).throw(Stopped(2)))
        imported(old, "--lane", "gpu")
    assert (Run.objects.count(), analysed) == (15, [])

    printed = imported(old, "--lane", "gpu")
    for line in ("Imported 1 run:", "Imported before: 15.", "Flaky: 1 test\n  racy on gpu", "Broken: 1 test\n  fft"):
        assert line in printed
    assert "Excluded: 1 test\n  nccl on gpu: disabled since 2026-03-11" in printed
    assert "No time limit is known on gpu" in printed
    assert printed.endswith("See http://lanewatch.test/p/numkern/\n")
    assert len(analysed) == 1
    assert set(Run.objects.values_list("commit", "branch", "host", "imported")) == {("", "", "", True)}
    assert set(Event.objects.values_list("quiet", flat=True)) == {True}

    backup = write(tmp_path, {"backup.tgz": tarred(nightlies())}) / "backup.tgz"
    assert "Imported before: 16." in imported(backup, "--lane", "gpu", "--branch", "main")
    assert [one["runs"] for one in api.list("imports/")] == [0, NIGHTS]

    maintainer = signed_in(Lane.objects.get().project, "maintainer")
    assert b"16 runs, 2026-03-02 to 2026-03-17" in maintainer.get("/p/numkern/imports/").content
    assert api.call("DELETE", f"imports/{api.list('imports/')[1]['id']}/").status == 204
    assert [model.objects.count() for model in (Run, Lane, Test, Upload, Finding, Event, Problem)] == [0] * 7


def test_a_live_lane_keeps_its_branch_settings_and_order_and_gets_them_back(imported, api, tmp_path):
    files = nightlies()
    live = {"lane": "gpu", "branch": "release", "architecture": "x86_64"}
    api.upload(files["15/Test.xml"], commit="c15", run="815", job="unit", **live)
    api.run(16, {"gemm": "passed", "racy": "passed", "fft": "failed", "nccl": "disabled"}, **live)
    Lane.objects.update(architecture="x86_64", reported={"architecture": "x86_64"})

    def state():
        lane = Lane.objects.get()
        live_runs = list(Run.objects.filter(imported=False).order_by("at").values_list("commit", "at"))
        return lane.tracked_branch, lane.architecture, live_runs

    def advice():
        return [
            sorted(rows)
            for rows in (Finding.objects.values_list("name", "kind"), LaneWeek.objects.values_list("monday"))
        ]

    before, advice_before = state(), advice()
    api.post("imports/", source="one that failed before it sent anything")
    printed = imported(write(tmp_path, files | {"15/ctest.log": console()}), "--lane", "gpu")
    assert "Sent by CI already: 1." in printed
    assert "Flaky: 1 test" in printed
    assert state() == before

    one = api.list("imports/")[0]
    assert api.call("DELETE", f"imports/{one['id']}/").status == 204
    assert (state(), advice(), Run.objects.count()) == (before, advice_before, 2)
    assert Lane.objects.get().tracked_names == ["release"]


def test_undated_runs_keep_the_order_of_their_names_before_all_others(imported, api, tmp_path):
    api.run(0, {"gemm": "passed"})
    logs = {f"run-{number}.log": console("Failed" if number == 10 else "Passed") for number in range(2, 11)}
    printed = imported(write(tmp_path, logs), "--lane", "cpu")
    assert all(part in printed for part in ("9 with no date", "cpu has only 10 runs"))
    assert Lane.objects.get().due_at is None  # made-up dates tell nothing of how often it runs
    for name in ("run-2.log", "run-9.log"):  # the folder keeps only the newest
        (tmp_path / name).unlink()
    printed = imported(write(tmp_path, {"run-11.log": console("Timeout")}), "--lane", "cpu")
    assert all(part in printed for part in ("Imported 1 run", "Imported before: 7."))
    in_order = Run.objects.order_by("at")
    assert [(*run.counts, run.facts.get("undated")) for run in in_order] == [
        *((outcome, "yes") for outcome in (*["passed"] * 8, "failed", "timeout")),
        ("passed", None),
    ]


def test_an_imported_run_moves_no_live_run_of_its_commit(imported, api, tmp_path, without_analysis, monkeypatch):
    monkeypatch.setattr("ingest.imports.progress.stale_lanes", Lane.objects.none)
    for day in (5, 6):
        api.run(day, {"gemm": "passed"})
    garbled = night(1).replace(b"</Name>", b"<")
    ahead = ctest_xml({"gemm": "passed"}, timezone.now() + timedelta(days=9))
    printed = imported(
        write(tmp_path, {"c6.xml": night(0), "c7.xml": ahead, "c8.xml": garbled}), "--lane=cpu", "--pattern={commit}"
    )
    assert all(part in printed for part in ("Imported 1 run:", "more than a day ahead", "malformed XML"))
    places = Run.objects.order_by("at", "started").values_list("commit", "at")
    assert [(commit, (at - FIRST_DAY).days) for commit, at in places] == [("c5", 5), ("c6", 6), ("c6", 6)]


def test_imported_lanes_share_a_commits_date_and_a_mended_report_joins_its_run(
    imported, tmp_path, without_analysis, monkeypatch
):
    monkeypatch.setattr("ingest.imports.progress.stale_lanes", Lane.objects.none)
    shard = night(3, {"fft": "passed"})
    files = {"arm/a/1.xml": night(3), "arm/a/2.xml": shard[:-30], "arm/b/1.xml": night(2)}
    files |= {"x86/a/1.xml": night(0), "x86/b/1.xml": night(1), "undated/b/ctest.log": console()}
    imported(write(tmp_path, files), "--pattern={lane}/{commit}")
    on_arm = Run.objects.filter(lane__name="arm").order_by("at")
    assert [(run.commit, (run.at - FIRST_DAY).days, run.gap) for run in on_arm] == [("a", 0, "subset"), ("b", 1, "")]

    imported(write(tmp_path, {"arm/a/2.xml": shard}), "--pattern={lane}/{commit}")
    assert [run.reports.count() for run in on_arm.all()] == [2, 1]
    assert "Imported 0 runs" in imported(tmp_path, "--pattern={lane}/{commit}")


def test_a_parcel_that_is_cut_short_or_malformed_stores_nothing(api):
    path = f"imports/{api.post('imports/', source='old')['id']}/runs/"
    for body in (parcels.label({"lane": "cpu"}, [("a.xml", 99)]), b"[]\n", b"\xff"):
        assert api.call("POST", path, body, parcels.CONTENT_TYPE).status == 400
    assert not Upload.objects.exists()


def test_a_report_dropped_on_the_first_page(project, without_analysis, tmp_path):
    def drop(client, content):
        with (write(tmp_path, {"Test.xml": content}) / "Test.xml").open("rb") as file:
            return client.post("/p/numkern/uploads/drop/", {"lane": "ARM", "file": file}, follow=True)

    maintainer = signed_in(project, "maintainer")
    first_page = maintainer.get("/p/numkern/").text
    assert all(way in first_page for way in ("lanewatch import ", "lanewatch.pyz", 'type="file"'))
    assert "Test.xml was refused: not a result file" in drop(maintainer, b"hello").text
    drop(Client(), night(0))
    assert not Run.objects.exists()
    assert "Test.xml is stored." in drop(maintainer, night(0)).text
    assert Run.objects.get().lane.name == "arm"
