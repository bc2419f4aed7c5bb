import threading

import pytest
from django.db import connection, transaction
from django.utils import timezone

from advice.events.writing import write_events
from advice.models import Event
from dashboards.pages.activity import lines_of
from results.models import Ownership
from tests.advice.events.ci import CI
from tests.api import Api


def titles(api, **query):
    return [event["title"] for event in api.list("events/", **query)]


def test_filters_the_feed_and_the_pages(api, project, burst, client):
    ci = CI(api, project)
    leaky = {"gemm": ("failed", 1, "Ask kim@example.org about gpu-box-7 <b>")}
    with burst():
        for lane in ("cpu", "cuda"):
            ci.run(0, {"gemm": "passed"}, lane=lane, host="gpu-box-7")
            ci.run(1, leaky, lane=lane)
        ci.run(2, leaky)
    team = Ownership.objects.create(project=project, digest=1, owners=["@Org/blas"], handles=["@org/blas"])
    project.tests.filter(name="gemm").update(ownership=team)
    [broke] = api.list("events/", kind="broke")
    assert broke["owners"] == ["@Org/blas"] and "kim@example.org" in broke["details"]
    for query in ({"owner": "@org/BLAS"}, {"problem": broke["problem"]}, {"lane": "CPU"}, {"q": "gem"}):
        assert titles(api, kind="broke", **query) == ["gemm broke on cpu"]
    for query in ({"owner": "none"}, {"lane": "cuda"}, {"before": broke["at"]}, {"quiet": "true"}, {"q": "steady"}):
        assert titles(api, kind="broke", **query) == []
    assert api.call("GET", "events/", cursor="soon").status == 400

    everything = api.get("events/", cursor=0)
    assert len(everything["results"]) == 6 and api.list("events/", cursor=0, limit=2) == everything["results"]
    assert api.get("events/", cursor=everything["cursor"]) == {
        "results": [],
        "next": None,
        "cursor": everything["cursor"],
    }
    ci.run(2, leaky, lane="cuda")
    [widened] = api.list("events/", cursor=everything["cursor"], lane="cuda", kind="broke")
    assert widened["id"] == broke["id"]

    project.public = True
    project.save()
    seen = [Api(project.slug, "").call("GET", path).content for path in ("events/", f"events/{broke['id']}/")]
    for path in ("", "?kind=&lane=&q=", "?format=csv", f"{broke['id']}/"):
        seen.append(client.get(f"/p/numkern/activity/{path}").getvalue())
    for text in seen:
        assert b"[hidden] about [host " in text and b"gpu-box" not in text and b"kim@" not in text
    assert b"'@Org/blas" in seen[4]
    assert b"Run of main" not in seen[2] and b"&lt;b&gt;" in seen[2]
    assert b"Run of main c2 failed on cuda" in client.get("/p/numkern/activity/?kind=run-finished").content


def test_a_burst_of_one_kind_folds_into_one_line():
    now = timezone.now()
    events = [Event(kind=kind, at=now, quiet=False) for kind in ["broke"] * 2 + ["nearing-limit"] * 47]
    assert [len(line.alike) for line in lines_of(events)] == [0, 0, 46]


@pytest.mark.django_db(transaction=True)
def test_a_later_event_cannot_commit_before_an_earlier_one(api, project):
    def write(title):
        write_events(project.id, [Event(kind="broke", quiet=False, title=title)])

    def overtake():
        write("second")
        connection.close()

    rival = threading.Thread(target=overtake)
    with transaction.atomic():
        write("first")
        rival.start()
        rival.join(timeout=0.3)
        assert rival.is_alive()
    rival.join()
    assert titles(api, cursor=0) == ["first", "second"]
