import pytest
from django.conf import settings as site
from django.contrib.auth.models import User
from django.test import Client

from accounts.invitations import setup_link
from accounts.sign_in_links import way_back_in
from accounts.users import reset_link
from tests.accounts.people import PASSWORD, SETTINGS, form_on, member, new_account, shown_secret
from tests.accounts.test_sending_twice import double_click
from tests.stand_ins.sign_in import Someone


@pytest.fixture(autouse=True)
def passwords_off(github, settings):
    settings.PASSWORDS = False


def path_of(link):
    return link.removeprefix(site.SITE_URL)


def test_no_page_asks_for_a_password_or_takes_one(maintainer, client):
    assert "password" not in (client.get("/sign-in/").text + maintainer.get("/account/").text).lower()
    assert client.post("/sign-in/", {"username": "mia", "password": PASSWORD}).status_code == 403
    for path in ("/password/forgotten/", path_of(reset_link(maintainer.user)), "/account/password/"):
        assert maintainer.get(path).status_code == maintainer.post(path).status_code == 403, path


def test_an_invitation_goes_through_the_provider(github, maintainer, client):
    link = shown_secret(maintainer.post(f"{SETTINGS}members/", {"email": "noor@example.org", "role": "viewer"}))
    assert "password" not in client.post(link, new_account("noor")).text.lower()
    assert User.objects.count() == 1
    assert github.sign_in(Someone(7, "noor"), next=link).client.get("/p/numkern/").status_code == 200


def test_so_does_the_first_administrators_link(github, client):
    link = setup_link()
    assert "password" not in client.post(link, new_account("ada")).text.lower()
    github.sign_in(Someone(7, "noor", verified=["noor@acme.example"]))
    github.sign_in(Someone(8, "ada"), next=link)
    assert dict(User.objects.values_list("username", "is_superuser")) == {"noor": False, "ada": True}


def test_an_administrator_finds_who_could_not_sign_in(project, github, admin_client, monkeypatch):
    def listed(**query):
        return [one.username for one in admin_client.get("/people/", query).context["page"]]

    monkeypatch.setattr("accounts.people.PAGE_SIZE", 2)
    github.sign_in(Someone(7, "noor", verified=["noor@acme.example"]))
    member(project, "vic").user.socialaccount_set.create(provider="github https://former.example", uid="7")
    assert (listed(), listed(page=2), listed(q="ACME")) == (["admin", "noor"], ["vic"], ["noor"])
    assert listed(unconnected="on") == ["admin", "vic"]


def test_a_spent_invitation_is_no_way_in_by_password(project, maintainer, client, admin_client):
    link = shown_secret(admin_client.post(f"{SETTINGS}members/", {"email": "mia2@example.org", "role": "viewer"}))
    project.invitations.update(used_by=maintainer.user)
    assert client.post(link, new_account("mia")).status_code == 410


def test_a_link_from_an_administrator_or_the_operator_signs_in_once(maintainer, admin_client, client):
    User.objects.update(last_login=None)
    link = shown_secret(admin_client.post(f"/people/{maintainer.user.id}/", {"do": "reset"}))
    form = form_on(client, link, "csrfmiddlewaretoken")
    assert client.get("/account/").status_code == 302
    assert double_click(client, link, form).url == "/account/"
    assert "Signed in as mia" in client.get("/account/").text
    assert Client().post(link).status_code == Client().post(link, {"csrfmiddlewaretoken": "x"}).status_code == 410


def test_a_reset_link_is_no_sign_in_link(maintainer, client):
    user = User.objects.get()
    *start, _, _ = path_of(way_back_in(user)).split("/")
    assert client.post("/".join([*start, reset_link(user).split("/")[-2], ""])).status_code == 410
