"""Who hears of what."""

from datetime import timedelta

from advice.events.writing import write_events
from advice.models import EventKind
from notify.rules.tasks import send_notifications
from results.models import Ownership
from tests.advice.events.ci import CI
from tests.notify.receiver import WEBHOOK
from tests.notify.rules.driving import RULES, end, happen, later, log


def kinds(api, rule):
    send_notifications()
    return [delivery["kind"] for delivery in log(api, rule)]


def test_a_breakage_of_many_tests_on_two_lanes_is_one_email_and_its_end_another(api, project, smtp):
    api.post(RULES, name="Ann", address="ann@example.org")
    for number, outcome in enumerate(["passed"] * 3 + ["failed"] * 3 + ["passed"]):
        for lane in ("cpu", "gpu"):
            CI(api, project).run(number, dict.fromkeys(("gemm", "gemv"), outcome), lane=lane)
            send_notifications()

    broke, recovered = smtp.messages
    assert broke["Subject"].startswith("[numkern] Broke: gemm and 1 more test broke on cpu")
    assert "c2" in broke.get_content() and "c3" in broke.get_content()
    assert recovered["Subject"].startswith("[numkern] Recovered: ")


def test_a_new_rule_hears_neither_the_past_nor_its_end_nor_what_is_quiet(api, project, receiver):
    start = happen(project)
    rule = api.post(RULES, name="new", address=WEBHOOK)
    end(project, start)
    end(project, happen(project, quiet=True))
    happen(project, kind=EventKind.RUN_FINISHED)
    assert kinds(api, rule) == []


def test_a_rule_of_a_lane_hears_once_when_a_problem_reaches_it(api, project, receiver):
    gpu, every = api.post(RULES, name="gpu", address=WEBHOOK, lanes=["GPU"]), api.post(RULES, name="a", address=WEBHOOK)
    start = happen(project)
    assert (kinds(api, gpu), kinds(api, every)) == ([], ["broke"])
    start.lanes = ["cpu", "gpu"]
    write_events(project.id, [start])
    end(project, start)
    assert kinds(api, gpu) == kinds(api, every) == ["broke", "recovered"]


def test_a_rule_of_an_owner_hears_of_that_owners_tests(api, project, receiver, without_analysis):
    api.run(0, {"gemm": "passed", "stray": "passed"})
    team = Ownership.objects.create(project=project, digest=1, owners=["@Org/Blas"], handles=["@org/blas"])
    project.tests.filter(name="gemm").update(ownership=team)
    rules = [api.post(RULES, name=owner, address=WEBHOOK, owners=[owner]) for owner in ("@org/BLAS", "none", "@other")]
    happen(project, test_ids=[project.tests.get(name="gemm").id])
    happen(project, kind=EventKind.BECAME_FLAKY, test_ids=[project.tests.get(name="stray").id])
    happen(project, kind=EventKind.LANE_LATE)
    assert [kinds(api, rule) for rule in rules] == [["broke"], ["became-flaky", "lane-late"], []]
    assert rules[2]["warnings"] == ["@other owns no test yet."]


def test_the_end_reaches_a_rule_that_heard_only_of_the_problems_second_event(api, project, receiver):
    rule = api.post(RULES, name="skips", address=WEBHOOK, events=["excluded"])
    ci = CI(api, project)
    ci.runs(0, "ppfff")
    ci.runs(5, "sss")
    assert kinds(api, rule) == ["excluded"]
    ci.runs(8, "ppp")
    assert len(kinds(api, rule)) == 2
    assert receiver.bodies[1]["data"]["ends"] == receiver.bodies[0]["data"]["id"]


def test_the_log_is_trimmed_but_a_long_problem_still_ends(api, project, receiver):
    rule = api.post(RULES, name="all", address=WEBHOOK)
    lasting = happen(project, ongoing=True)
    end(project, happen(project))
    send_notifications()
    later(timedelta(days=40))
    happen(project, quiet=True)
    assert kinds(api, rule) == ["broke"]
    end(project, lasting)
    send_notifications()
    assert receiver.bodies[-1]["data"]["ends"] == lasting.id
