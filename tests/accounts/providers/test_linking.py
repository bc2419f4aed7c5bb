"""Which account someone at a provider is."""

from dataclasses import replace

import pytest
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.models import User

from accounts.addresses import is_verified
from tests.accounts.people import PASSWORD, mailed_link, member, verify
from tests.stand_ins.sign_in import GitLab, Someone

MIA = Someone(7, "mia-at-work", verified=["mia@example.org"], groups=["acme/gpu"])


def who(answer):
    user = answer.client.get("/").wsgi_request.user
    return user.username if user.is_authenticated else None


def test_an_address_links_only_if_both_sides_verified_it(provider, maintainer):
    only_typed = replace(MIA, verified=[], unverified=MIA.verified)
    assert [who(provider.sign_in(person)) for person in (MIA, only_typed)] == [None, None]
    verify(maintainer)
    assert "already has your address" in provider.sign_in(only_typed).text
    assert not SocialAccount.objects.exists()
    assert who(provider.sign_in(MIA)) == "mia"
    assert User.objects.get().check_password(PASSWORD)


def test_only_the_operator_can_say_that_a_server_verifies_addresses(provider, maintainer):
    provider.configure(TRUST_ADDRESSES="", JOIN="group:acme/gpu")
    provider.connect(MIA, maintainer)
    assert not is_verified(maintainer.user)
    SocialAccount.objects.all().delete()
    verify(maintainer)
    assert who(provider.sign_in(MIA)) is None


def test_no_address_links_to_an_administrator(github, maintainer):
    verify(maintainer)
    User.objects.update(is_superuser=True)
    assert who(github.sign_in(MIA)) is None


def test_an_account_that_came_first_with_a_typed_address_is_not_linked_either(project, github):
    github.configure(JOIN="group:acme/gpu; domain:example.org -> numkern:maintainer")
    eve = github.sign_in(Someone(9, "eve", unverified=MIA.verified, groups=["acme/gpu"])).client
    assert who(github.sign_in(MIA)) is None
    assert (eve.get("/p/numkern/").status_code, SocialAccount.objects.get().uid) == (404, "9")


@pytest.mark.parametrize("was_verified", [False, True])
def test_whoever_typed_an_address_is_out_once_its_owner_resets_the_password(github, maintainer, client, was_verified):
    typist = Someone(9, "eve")
    github.connect(typist, maintainer)
    if was_verified:
        verify(maintainer)
    client.post("/password/forgotten/", {"email": "mia@example.org"})
    client.post(client.get(mailed_link()).url, {"new_password1": PASSWORD[::-1], "new_password2": PASSWORD[::-1]})
    assert client.get("/account/").status_code == 200
    assert who(github.sign_in(typist)) == ("mia" if was_verified else None)
    assert is_verified(maintainer.user) == was_verified  # since an administrator can make such a link too


def test_a_signed_in_person_connects_whatever_their_address(provider, maintainer):
    elsewhere = Someone(7, "m", verified=["m@home.example"])
    assert provider.connect(elsewhere, maintainer).url == "/account/"
    assert (who(provider.sign_in(elsewhere)), is_verified(maintainer.user)) == ("mia", False)
    provider.sign_in(MIA)
    assert is_verified(maintainer.user)


def test_a_connection_belongs_to_one_account_and_an_account_has_one(project, github, maintainer):
    github.connect(MIA, maintainer)
    vic = member(project, "vic")
    assert "connected to another account" in vic.get(github.connect(MIA, vic).url).text
    assert github.connect(Someone(8, "other"), maintainer).status_code == 403
    assert SocialAccount.objects.get().user == maintainer.user


def test_an_address_that_is_handed_on_does_not_take_the_account_along(github):
    github.sign_in(MIA)
    assert who(github.sign_in(replace(MIA, id=8))) is None


def test_the_same_number_at_another_server_is_someone_else(gitlab):
    gitlab.sign_in(MIA)
    with GitLab() as gitlab.server:
        gitlab.configure()
        assert who(gitlab.sign_in(Someone(MIA.id, "eve"))) is None


def test_disconnecting_ends_its_roles_and_never_the_last_way_in(project, github):
    vic = member(project, "vic")
    github.connect(Someone(8, "vic", groups=["acme/gpu"]), vic)
    assert "Disconnect" in vic.get("/account/").text
    assert [vic.post("/account/disconnect/github/").url for _ in range(2)] == ["/account/"] * 2
    assert vic.get("/p/numkern/").status_code == 404
    mia = github.sign_in(MIA).client
    assert "Disconnect" not in mia.get("/account/").text
    assert "no other way" in mia.post("/account/disconnect/github/", follow=True).text


def test_an_account_from_a_provider_cannot_give_itself_a_password(github, client, mailoutbox):
    mia = github.sign_in(MIA).client
    client.post("/password/forgotten/", {"email": "mia@example.org"})
    assert (mailoutbox, mia.get("/account/password/").status_code) == ([], 403)
    assert "password" not in mia.get("/account/").text.lower()
