"""Rules on the page and in the API."""

import re
from html import unescape

import pytest
from django.db import connection

from accounts.models import Scope
from accounts.tokens import issue_token
from ingest.deleting import delete_project
from notify.rules.models import Delivery
from notify.rules.tasks import send_notifications
from tests.api import Api
from tests.dashboards.story import address, signed_in
from tests.notify.receiver import SLACK, WEBHOOK
from tests.notify.rules.driving import RULES, states
from tests.stand_ins.server import Reply


@pytest.fixture
def maintainer(project):
    return signed_in(project, "maintainer")


def test_the_page_shows_the_signing_secret_once_and_the_address_never(project, maintainer, api, receiver):
    form = {"name": "bot", "address": WEBHOOK, "broke": "on", "lanes": "GPU A100, cpu", "owners": "@org/blas"}
    added = maintainer.post(address(project, "settings-notifications"), form, follow=True)
    secret = unescape(re.search(r"whsec_[^<]+", added.text)[0])
    [rule] = api.list(RULES)
    assert (rule["events"], rule["lanes"], rule["owners"]) == (["broke"], ["gpu-a100", "cpu"], ["@org/blas"])
    assert project.notification_rules.get().signing_secret.reveal() == secret

    maintainer.post(address(project, "test-notification", rule["id"]))
    refused = maintainer.post(address(project, "settings-notifications"), form)
    assert "Another rule has this name." in refused.text and "Paste the address again" in refused.text
    pages = [maintainer.get(address(project, name)).text for name in ("settings-notifications", "decisions")]
    pages += [refused.text, maintainer.get(added.request["PATH_INFO"]).text]
    with connection.cursor() as cursor:
        cursor.execute("SELECT r::text, d::text FROM dashboards_notificationrule r, dashboards_delivery d")
        everything = str([pages, cursor.fetchall(), rule, api.list("decisions/")])
    assert "Added bot (Signed webhook)" in everything
    assert "hunter2" not in everything and "example.org/in" not in everything and secret not in everything


def test_saving_the_page_keeps_the_address_and_what_others_changed_meanwhile(project, maintainer, api):
    rule = api.post(RULES, name="chat", address=SLACK, events=["broke"])
    page = address(project, "settings-notification", rule["id"])
    shown = maintainer.get(page).context["form"].shown
    api.call("PATCH", f"{RULES}{rule['id']}/", {"events": ["broke", "lane-late"], "lanes": ["gpu"]})
    maintainer.post(page, {"shown": shown, "name": "chat", "broke": "on", "excluded": "on"})
    stored = project.notification_rules.get()
    assert (stored.events, stored.lanes, stored.address.reveal()) == (
        ["broke", "excluded", "lane-late"],
        ["gpu"],
        SLACK,
    )


def test_a_new_address_brings_a_new_signing_secret_and_nothing_else_does(api):
    rule = api.post(RULES, name="bot", address=WEBHOOK)
    renamed, moved = (
        api.call("PATCH", f"{RULES}{rule['id']}/", body).json for body in ({"name": "b"}, {"address": WEBHOOK})
    )
    assert renamed["signing_secret"] is None and renamed["events"] == rule["events"]
    assert moved["signing_secret"] not in (None, rule["signing_secret"])


@pytest.mark.parametrize("bad", [{"address": "syslog://"}, {"events": []}, {"owners": ["blas"]}, {"lanes": ["--"]}])
def test_bad_input_names_its_field(api, bad):
    answer = api.call("POST", RULES, {"name": "bot", "address": WEBHOOK} | bad)
    assert answer.status == 400 and next(iter(bad)) in answer.json["error"]


def test_a_tests_result_appears_by_itself_and_a_failure_reaches_the_overview(project, maintainer, api, receiver):
    project.lanes.create(name="cpu")
    rule = api.post(RULES, name="#alerts", address=SLACK)
    page, overview = address(project, "settings-notification", rule["id"]), address(project, "overview")
    maintainer.post(address(project, "test-notification", rule["id"]))
    assert "Refresh" in maintainer.get(page)
    receiver.reply = Reply(b"no_service", 404)
    send_notifications()
    result = maintainer.get(page)
    assert "Refresh" not in result and "status 404" in result.text
    assert "do not reach “#alerts”" in maintainer.get(overview).text
    assert "#alerts" not in signed_in(project, "viewer").get(overview).text


def test_a_test_is_sent_and_logged_and_goes_with_its_project(api, project, receiver):
    rule = api.post(RULES, name="chat", address=SLACK)
    api.post(f"{RULES}{rule['id']}/test/")
    assert states(api, rule) == ["sent"] and b"This is a test" in receiver.requests[0].body
    reader = Api(project.slug, issue_token(project, "reader", [Scope.READ, Scope.TRIAGE]))
    assert {reader.call("GET", path).status for path in (RULES, f"{RULES}{rule['id']}/deliveries/")} == {403}
    delete_project(project)
    assert not Delivery.objects.exists()
