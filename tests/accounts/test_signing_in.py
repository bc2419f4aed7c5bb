import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.db.models import F
from django.test import Client

from tests.accounts.people import PASSWORD, member

NEW = {"new_password1": "a longer pass phrase", "new_password2": "a longer pass phrase"}


def sign_in(name="mia", password=PASSWORD, path="/sign-in/"):
    return Client().post(path, {"username": name, "password": password})


def lock_out():
    for name in ("mia", "MIA@example.org") * 5:
        sign_in(name, "a wrong guess")


@pytest.mark.parametrize("name", ["mia", " Mia ", "MIA@example.org"])
def test_by_name_or_address(maintainer, name):
    assert sign_in(name, path="/sign-in/?next=/account/").url == "/account/"


def test_it_never_leads_to_another_site(maintainer):
    assert sign_in(path="/sign-in/?next=https://example.org/").url == "/"


@pytest.mark.parametrize("name", ["", "a\0b", "x" * 1000, "İ" * 150])
def test_odd_names_are_refused(db, name):
    assert sign_in(name).context["form"].errors


def test_failures_pause_one_account_for_a_while(project, maintainer):
    member(project, "vic")
    lock_out()
    refusal = sign_in()
    assert refusal.status_code == 429
    assert "15 minutes" in refusal.text
    assert "guess" not in str(AccessAttempt.objects.values())
    assert sign_in("vic").status_code == 302
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert sign_in().status_code == 302


def test_a_reset_link_works_once_and_ends_the_pause(maintainer, client, mailoutbox, settings):
    settings.SITE_URL = "https://lanewatch.example.org"
    lock_out()
    for address in ("Mia@example.org", "mia@example.org", "nobody@example.org"):
        assert "Check your email" in client.post("/password/forgotten/", {"email": address}).text
    [mail] = mailoutbox
    path = re.search(r"https://lanewatch\.example\.org(\S+)", mail.body)[1]
    client.post(client.get(path).url, NEW)
    assert sign_in(password=NEW["new_password1"]).status_code == 302
    assert "no longer works" in Client().get(path, follow=True).text


def test_changing_the_password_signs_other_devices_out(maintainer, client):
    client.force_login(maintainer.user)
    assert maintainer.post("/account/password/", {"old_password": "wrong"} | NEW).context["form"].errors
    maintainer.post("/account/password/", {"old_password": PASSWORD} | NEW)
    assert (maintainer.get("/account/").status_code, client.get("/account/").status_code) == (200, 302)


def test_a_new_address_needs_the_password_and_takes_the_weekly_email_along(project, maintainer):
    maintainer.post("/account/weekly-email/numkern/", {"subscribe": ""})
    maintainer.post("/account/", {"email": "new@example.org", "current_password": "wrong"})
    assert project.recipients.get().email == "mia@example.org"
    maintainer.post("/account/", {"email": "New@example.org", "current_password": PASSWORD})
    assert project.recipients.get().email == "new@example.org"
    assert sign_in("new@example.org").status_code == 302
