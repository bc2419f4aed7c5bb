"""Who gets an account through a provider, and which roles."""

from dataclasses import replace
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import connection
from django.db.models import F
from django.test import Client
from django.test.utils import CaptureQueriesContext

from accounts.addresses import is_verified
from accounts.models import Grant, Scope
from accounts.roles import scopes_of
from accounts.tasks import drop_expired
from results.models import Project
from tests.accounts.people import SETTINGS, form_on, member, shown_secret
from tests.stand_ins.server import Reply
from tests.stand_ins.sign_in import Someone

NOOR = Someone(7, "Noor", verified=["Noor@acme.example"])
LEAD = Someone(8, "lea", verified=["lea@home.example"], groups=["acme/leads"])
STRANGER = Someone(9, "eve", verified=["eve@example.org"])


def scopes(name, project):
    return scopes_of(User.objects.get(username=name), project)


def test_a_domain_gives_an_account_and_a_group_a_higher_role(project, provider):
    assert provider.sign_in(NOOR, next="/p/numkern/flaky/").url == "/p/numkern/flaky/"
    noor = User.objects.get(username="noor", email="noor@acme.example", is_superuser=False)
    assert (is_verified(noor), noor.has_usable_password(), scopes("noor", project)) == (True, False, {Scope.READ})
    answer = provider.sign_in(replace(NOOR, groups=["acme/GPU"]), next="https://example.org/")
    assert (answer.url, scopes("noor", project)) == ("/", {Scope.READ, Scope.TRIAGE})
    assert "NumKern" in answer.client.get("/").text
    assert answer.client.session.get_expiry_age() <= timedelta(days=1).total_seconds()
    assert project.decisions.latest("id").detail.startswith("noor is a triager through the group Acme/gpu at Git")


def test_nobody_else_gets_an_account(provider):
    for person in (
        STRANGER,
        Someone(10, "unverified", unverified=["boss@acme.example"]),
        Someone(11, "second", verified=["me@example.org"], unverified=["boss@acme.example"]),
        Someone(12, "lookalike", verified=["a@notacme.example", "a@acme.example.org", "a@mail.acme.example"]),
        Someone(13, "elsewhere", groups=["acme", "other/gpu", "acme/gpu-fans"]),
    ):
        assert provider.sign_in(person).status_code == 403, person
    provider.configure(JOIN="")
    assert provider.sign_in(NOOR).status_code == 403
    assert not User.objects.exists()


@pytest.mark.parametrize(
    ("claims", "status"),
    [
        ({"groups": ["acme/gpu"]}, 302),
        ({"email": "noor@acme.example", "email_verified": True}, 302),
        ({"email": "noor@acme.example"}, 403),
        ({"groups": ["acme/gpu"], "aud": "another application"}, 502),
        ({"groups": ["acme/gpu"], "exp": 1}, 502),
    ],
)
def test_what_only_the_id_token_says_counts_if_the_token_is_ours(gitlab, claims, status):
    gitlab.server.more_in_token = claims
    assert gitlab.sign_in(Someone(7, "noor")).status_code == status


def test_who_belongs_to_an_organization_or_a_team_on_github(github):
    github.configure(JOIN="group:acme; group:big/last; group:Big/engineering")
    github.server.parents = {"cuda": "gpu", "gpu": "engineering", "engineering": "everyone"}
    assert github.sign_in(Someone(1, "asked", invited_to=["acme"])).status_code == 403
    assert github.sign_in(Someone(4, "payer", pays_for=["acme"])).status_code == 403
    assert github.sign_in(Someone(5, "above", groups=["big/everyone", "other/cuda"])).status_code == 403
    assert github.sign_in(Someone(6, "below", groups=["big/cuda"])).status_code == 302
    assert github.sign_in(Someone(2, "member", groups=["acme"])).status_code == 302
    assert github.sign_in(Someone(3, "busy", groups=[*(f"big/t{n}" for n in range(120)), "big/last"])).url == "/"
    assert not Grant.objects.exists()


def test_a_new_account_takes_a_free_plain_name_and_the_address_at_work(project, github):
    member(project, "noor")
    github.sign_in(Someone(1, "noor", verified=["noor@home.example", "noor@acme.example"]))
    github.sign_in(Someone(2, "<b>mia@example.org", groups=["acme/gpu"], unverified=["boss@example.org"]))
    assert User.objects.get(email="noor@acme.example").username.startswith("noor")
    second = User.objects.latest("id")
    assert (second.username, second.email, is_verified(second)) == ("bmia", "boss@example.org", False)


def test_losing_a_group_loses_what_it_gave_and_a_persons_grant_stands(project, github):
    other = Project.objects.create(slug="other", name="Other")
    lea = github.sign_in(LEAD).client
    invitation = shown_secret(lea.post(f"{SETTINGS}members/", {"email": "friend@example.org", "role": "maintainer"}))
    project.memberships.create(user=User.objects.get(), role="viewer")
    assert (project.recipients.count(), other.recipients.count()) == (1, 1)
    github.sign_in(replace(LEAD, groups=[]))
    assert [lea.get(path).status_code for path in ("/p/numkern/", SETTINGS, "/p/other/")] == [200, 403, 404]
    assert (project.recipients.count(), other.recipients.count()) == (1, 0)
    assert Client().get(invitation).status_code == 410
    github.sign_in(LEAD)
    lea.post("/p/other/settings/delete/", {"slug": "other"})
    assert Grant.objects.get().project == project


def test_removing_a_member_says_what_a_rule_still_gives(project, github, maintainer):
    github.sign_in(NOOR)
    membership = project.memberships.create(user=User.objects.get(username="noor"), role="triager")
    page = maintainer.post(f"{SETTINGS}members/{membership.id}/", {"remove": ""}, follow=True).text
    assert "still a viewer through the domain acme.example at GitHub" in page
    assert "1 viewer, through the domain acme.example at GitHub" in page
    assert scopes("noor", project) == {Scope.READ}


def test_a_maintainer_by_rule_cannot_make_the_role_last(project, github):
    lea = member(project, "lea", "viewer")
    github.connect(LEAD, lea)
    answer = lea.post(f"{SETTINGS}members/{lea.membership.id}/", {"role": "maintainer"}, follow=True)
    assert ("Only someone else" in answer.text, project.memberships.get().role) == (True, "viewer")


def test_a_sign_in_that_changes_no_role_waits_for_no_upload(github):
    github.sign_in(LEAD)
    Grant.objects.update(confirmed_at=F("confirmed_at") - timedelta(hours=25))
    with CaptureQueriesContext(connection) as queries:
        github.sign_in(LEAD)
    assert Grant.objects.in_force().count() == 1
    assert [query for query in queries if "advisory" in query["sql"]] == []


def test_staying_away_from_the_provider_keeps_no_role_and_in_the_end_no_email(project, github):
    lea = member(project, "lea")
    github.connect(LEAD, lea)
    Grant.objects.update(confirmed_at=F("confirmed_at") - timedelta(hours=25))
    drop_expired()
    assert (lea.get("/api/v1/projects/numkern/runs/").status_code, project.recipients.count()) == (404, 1)
    assert (lea.get(SETTINGS).status_code, "Renew roles" in lea.get("/").text) == (403, True)
    assert github.sign_in(LEAD, lea, **form_on(lea, SETTINGS, "next"), connect="").url == SETTINGS
    assert (lea.get(SETTINGS).status_code, "Renew roles" in lea.get("/").text) == (200, False)
    Grant.objects.update(confirmed_at=F("confirmed_at") - timedelta(days=31))
    drop_expired()
    assert (Grant.objects.count(), project.recipients.count()) == (0, 0)


def test_sessions_are_dropped_once_they_have_expired(github):
    github.sign_in(STRANGER)
    Session.objects.update(expire_date=F("expire_date") - timedelta(days=15))
    noor = github.sign_in(NOOR).client
    drop_expired()
    assert Session.objects.get().session_key == noor.session.session_key


def test_an_invitation_lets_one_person_in_whom_no_rule_fits(project, github, maintainer):
    link = shown_secret(maintainer.post(f"{SETTINGS}members/", {"email": "eve@example.org", "role": "triager"}))
    assert f'name="next" value="{link}"' in Client().get(link).text
    assert github.sign_in(STRANGER, next="/invitation/a-guess/").status_code == 403
    answer = github.sign_in(STRANGER, next=link)
    assert answer.client.get(answer.url).url == "/p/numkern/"
    assert project.memberships.get(user__username="eve").role == "triager"
    assert github.sign_in(Someone(10, "another"), next=link).status_code == 403


@pytest.mark.parametrize("path", ["access_token", "/user/emails", "/user/teams"])
def test_a_failure_at_github_signs_nobody_in_and_takes_nothing_away(project, github, path, caplog):
    github.sign_in(LEAD)
    github.server.fail(Reply({"message": "Server Error"}, 500), path=path)
    answer = github.sign_in(LEAD)
    assert (answer.status_code, answer.client.get("/account/").status_code) == (502, 302)
    assert Scope.MANAGE in scopes("lea", project)
    assert "Signing in through GitHub failed" in caplog.text


@pytest.mark.parametrize("reply", [Reply(b"<html>", headers={"Content-Type": "text/html"}), Reply({}), Reply({}, 503)])
def test_a_server_that_is_no_provider_is_reported(gitlab, client, reply):
    gitlab.server.fail(reply)
    assert "through GitLab failed" in client.post("/sign-in/gitlab/").text


def test_a_wrong_secret_is_named_in_the_log_and_not_quoted(provider, caplog):
    provider.configure(CLIENT_SECRET="hunter2")
    assert provider.sign_in(NOOR).status_code == 502
    assert ("client" in caplog.text, "hunter2" in caplog.text) == (True, False)


def test_declining_reloading_and_another_browsers_answer_do_no_harm(github, client):
    declined = github.sign_in(None)
    assert "You declined at GitHub" in declined.client.get(declined.url).text
    back = github.way_back(NOOR, client)
    assert Client().get(back).status_code == 400
    assert [client.get(back).url for _ in range(2)] == ["/", "/"]
    assert client.get("/account/").status_code == 200
