"""One event for each problem, one when it ends, and no second one."""

from advice.models import SuggestedRename
from advice.quarantine.entries import Terms, quarantine
from advice.refresh.project import rebuild_project
from advice.renames import join
from ingest.deleting import delete_lane_and_uploads
from ingest.tasks import work
from results.runs.deleting import delete_run

PAIR = ("gemm", "gemv")


def test_a_breakage_is_one_event_that_widens_and_ends_once(ci, burst):
    with burst():
        ci.runs(0, "pf", PAIR)
        ci.runs(0, "pf", PAIR, lane="cuda")
    ci.runs(2, "f", PAIR)
    [broke] = ci.events()
    assert (broke.title, broke.quiet) == ("gemm and 1 more test broke on cpu", False)
    assert (broke.last_good_commit, broke.first_bad_commit) == ("c0", "c1")
    assert "it passed at c0 and has failed since c1" in broke.details

    ci.runs(2, "f", PAIR, lane="cuda")
    [widened] = ci.project.events.after(broke.sequence).filter(run=None)
    assert (widened.id, widened.lanes) == (broke.id, ["cpu", "cuda"])

    ci.runs(3, "p", PAIR)
    assert len(ci.events()) == 1
    ci.runs(3, "p", PAIR, lane="cuda")
    [recovered] = ci.events(ends=broke)
    assert (recovered.kind, recovered.problem, recovered.quiet) == ("recovered", broke.problem, False)
    assert recovered.title == "gemm and 1 more test pass again on cpu and cuda"

    with burst():  # a slow lane reaches the commits that were broken
        ci.runs(0, "pff", PAIR, lane="arm")
    ci.runs(3, "p", PAIR, lane="arm")
    assert len(ci.events()) == 2

    delete_lane_and_uploads(ci.project.lanes.get(name="cuda"), "kim")
    assert [event.lanes for event in ci.events()] == [["cpu"], ["cpu"]]
    delete_lane_and_uploads(ci.project.lanes.get(name="cpu"), "kim")
    assert ci.events() == []


def test_deleting_and_rebuilding_tell_nothing_twice(ci, burst):
    def delete(commit):
        delete_run(ci.project.runs.get(commit=commit), "kim")
        work()

    with burst():
        ci.runs(0, "pff")
    delete("c2")
    ci.runs(3, "f")
    rebuild_project(ci.project.id)
    [broke] = ci.events()
    assert broke.problem == ci.project.problems.get(closed_at=None)
    ci.runs(4, "p")
    delete("c4")
    ci.runs(5, "p")
    assert ci.told() == ["gemm broke on cpu", "gemm passes again on cpu"]


def test_a_later_commit_that_breaks_another_test_alike_is_told(ci, burst):
    alike = ("failed", 1, "Segmentation fault in the allocator")
    with burst():
        ci.runs(0, "p", PAIR)
        for number in (1, 2):
            ci.run(number, {"gemm": alike, "gemv": "passed"})
    with burst():
        ci.run(3, {"gemm": alike, "gemv": "passed"})
        for number in (4, 5):
            ci.run(number, {"gemm": alike, "gemv": alike})
    first, second = ci.events()
    assert first.problem == second.problem
    assert (second.title, second.first_bad_commit) == ("gemv broke on cpu", "c4")


def test_a_renamed_test_is_not_told_again(ci, burst):
    with burst():
        ci.runs(0, "pff", ["Gemm.HalfPrecision"])
    with burst():
        ci.runs(3, "ffff", ["Gemm.HalfPrecisions"])
    suggestion = SuggestedRename.objects.get()
    assert [len(ci.api.list("renames/suggested/", owner=owner)) for owner in ("none", "@ann")] == [1, 0]
    join(ci.project, [(suggestion.old_id, suggestion.new_id)], "kim")
    work()
    [broke] = ci.events()
    assert broke.test_ids == [suggestion.old_id]
    ci.runs(7, "p", ["Gemm.HalfPrecisions"])
    assert [event.kind for event in ci.events()] == ["broke", "recovered"]


def test_a_test_that_hovers_at_its_limit_is_told_once(ci, burst):
    def take(first, runs, limit):
        with burst():
            for number in range(first, first + runs):
                ci.run(number, {"fft": ("passed", 95)}, timeout=limit)
        return ci.project.lanes.get().findings.filter(closed_at=None).exists()

    for first, limit in ((0, 100), (6, 200), (7, 100), (8, 200)):
        assert take(first, 6 if first == 0 else 1, limit) == (limit == 100)
    assert ci.told() == ["fft is at or near its time limit on cpu"]
    take(9, 10, 200)
    assert ci.told()[1:] == ["fft is clear of its time limit on cpu"]


def test_a_quarantined_flake_has_one_end(ci, burst):
    with burst():
        ci.runs(0, "pfpfpfp")
    test = ci.project.tests.get(name="gemm")
    [entry] = quarantine(ci.project, None, [test.id], Terms(reason="Races."), "kim")
    work()
    with burst():
        ci.runs(7, "---")
    flaky, excluded = ci.events()
    assert ci.told() == ["gemm became flaky on cpu", "gemm was quarantined on cpu"]
    assert excluded.problem == flaky.problem and "Races." in excluded.details
    ci.api.call("DELETE", f"quarantine/{entry.id}/")
    assert ci.told()[2:] == ["gemm is out of quarantine on cpu"]
    assert ci.events()[-1].ends == flaky


def test_a_list_that_is_quarantined_at_once_is_one_event(ci):
    names = [f"test{number}" for number in range(300)]
    ci.runs(0, "p", names)
    quarantine(
        ci.project, None, ci.project.tests.filter(name__in=names).values_list("id", flat=True), Terms(reason="."), "kim"
    )
    work()
    [event] = ci.events(quiet=False)
    assert len(event.test_ids) == 300 and event.link.endswith(f"/activity/{event.id}/")


def test_a_hang_is_a_breakage_while_it_lasts_and_one_stall_is_nothing(ci, burst):
    def run(number, stuck, stalled="passed"):
        results = {"stuck": stuck, "stalled": stalled}
        ci.run(number, {name: (one, 100 if one == "timeout" else 1) for name, one in results.items()}, timeout=100)

    with burst():
        for number in range(4):
            run(number, "passed")
        run(4, "timeout", stalled="timeout")
        run(5, "timeout")
    run(6, "passed")
    assert ci.told() == ["stuck broke on cpu", "stuck passes again on cpu"]
    assert (ci.events()[0].last_good_commit, ci.events()[0].first_bad_commit) == ("c3", "c4")


def test_a_binary_that_is_built_again_has_recovered(ci, burst):
    with burst():
        ci.runs(0, "p")
        for number in (1, 2):
            ci.run(number, {"gemm": "passed", "fft_NOT_BUILT": "not_run"})
    ci.runs(3, "p")
    assert [event.kind for event in ci.events()] == ["broke", "recovered"]


def test_a_test_that_never_passed_names_its_first_failure_and_its_first_pass(ci, burst):
    with burst():
        ci.runs(0, "-ff")
    with burst():
        ci.runs(3, "ppp")
    broke, recovered = ci.events()
    assert "It has failed since c1." in broke.details
    assert "It first passed again at c3." in recovered.details
