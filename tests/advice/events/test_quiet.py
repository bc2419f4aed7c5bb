"""Only live CI, the clock and people make news."""

from advice.events.quiet import hush
from advice.quarantine.entries import Terms, quarantine
from advice.refresh.project import rebuild_project
from ingest.tasks import work
from tests.notify.stored import email_of, section


def as_if_upgraded(project):
    """Events did not exist, and the migration hushed every lane."""
    project.events.all().delete()
    hush(project.lanes.all())


def test_history_is_quiet_and_so_is_what_it_hands_to_the_first_live_run(ci, burst):
    with burst():
        for number, (old, lately, mended) in enumerate(["ppp", "fpf", "fpf", "fff"]):
            letters = {"old": old, "lately": lately, "mended": mended}
            results = {name: ("failed", 1, name) if one == "f" else "passed" for name, one in letters.items()}
            ci.run(number, results | {"live": "passed"}, days_ago=3)
    failing = {name: ("failed", 1, name) for name in ("old", "lately", "live")}
    ci.run(4, failing | {"mended": "passed"})
    assert ci.told() == []
    assert sorted(event.title for event in ci.events()) == [
        "lately broke on cpu",
        "mended broke on cpu",
        "mended passes again on cpu",
        "old broke on cpu",
    ]
    assert [event.quiet for event in ci.finished()] == [True] * 4 + [False]

    ci.run(5, failing | {"mended": "passed", "old": "passed"})
    assert ci.told() == ["live broke on cpu", "old passes again on cpu"]


def test_an_upgrade_tells_nothing_and_the_first_email_is_right(ci, burst):
    with burst():
        ci.run(0, {"mended": "passed", "stays": "passed", "back": "passed"})
        for number in (1, 2, 3):
            ci.run(number, {"mended": ("failed", 1, "No."), "stays": "failed", "back": "disabled"})
    ci.run(4, {"mended": "passed", "stays": "failed", "back": "passed"})
    before = email_of(ci.project)
    assert "Broken: 1 (1 new, 1 cleared)" in before.body and "* back" in section(before, "Running again")

    as_if_upgraded(ci.project)
    work()
    assert len(ci.events()) == 5 and ci.told() == []
    after = email_of(ci.project)
    assert "Broken: 1 (1 new, 1 cleared)" in after.body
    assert section(after, "Running again") == section(before, "Running again")
    ci.run(5, {"mended": "passed", "stays": "passed", "back": "passed"})
    assert ci.told() == ["stays passes again on cpu"]


def test_what_a_rebuild_finds_is_quiet(ci, burst):
    with burst():
        ci.runs(0, "pf")
    ci.project.policy = {"broken_runs": 1}  # stands for an analysis that has learnt to see more
    ci.project.save()
    rebuild_project(ci.project.id)
    assert [(event.kind, event.quiet) for event in ci.events()] == [("broke", True)]


def test_a_quarantine_in_history_is_news_only_if_a_person_made_it(ci, burst):
    ci.project.auto_quarantine_cap = 5
    ci.project.save()
    with burst():
        ci.runs(0, "ppfppfpfppfppfp", days_ago=30)
    assert [event.kind for event in ci.events(quiet=True)] == ["became-flaky", "excluded"]
    quarantine(ci.project, None, [ci.project.tests.get(name="steady").id], Terms(reason="Slow."), "kim")
    work()
    assert ci.told() == ["steady was quarantined on cpu"]


def test_an_upgrade_gives_a_problem_of_several_lanes_one_event(ci, burst):
    with burst():
        for lane in ("cpu", "cuda", "arm"):
            ci.runs(0, "pff", lane=lane)
    with burst():
        for lane, letter in (("cpu", "p"), ("cuda", "p"), ("arm", "f")):
            ci.runs(3, letter, lane=lane)
    as_if_upgraded(ci.project)
    work()
    assert [(event.lanes, event.ongoing) for event in ci.events()] == [(["arm", "cpu", "cuda"], True)]
    ci.runs(4, "p", lane="arm")
    assert ci.told() == ["gemm passes again on arm, cpu and cuda"]


def test_history_neither_widens_an_announced_breakage_nor_holds_up_its_end(ci, burst):
    with burst():
        ci.runs(0, "pff")
    [broke] = ci.events()
    with burst():
        ci.runs(0, "pff", lane="mac", days_ago=3)
    assert [event.quiet for event in ci.project.events.after(broke.sequence).filter(run=None)] == [True]
    ci.runs(3, "p")
    assert ci.told() == ["gemm broke on cpu", "gemm passes again on cpu"]
