"""Verifying an account's address."""

from argparse import Namespace
from contextlib import nullcontext

import pytest
from django.contrib.auth.models import User
from django.test import Client

from accounts.addresses import is_verified
from lanewatch.commands import account
from lanewatch.errors import CommandError
from tests.accounts.people import PASSWORD, mailed_link, member, verify
from tests.accounts.test_sending_twice import double_click


def change_address(client, address):
    client.post("/account/", {"email": address, "current_password": PASSWORD})


def test_one_link_is_mailed_and_opening_it_only_asks(maintainer, mailoutbox):
    double_click(maintainer, "/account/verify/", {})
    [mail] = mailoutbox
    assert mail.to == ["mia@example.org"]
    assert "mia@example.org" in maintainer.get(mailed_link()).text
    assert "Not verified" in maintainer.get("/account/").text
    assert double_click(maintainer, mailed_link(), {}).url == "/account/"
    assert "Not verified" not in maintainer.get("/account/").text


def test_the_mailboxs_owner_cannot_be_led_to_verify_it_for_another_account(project, maintainer):
    boss, vic = member(project, "boss"), member(project, "vic")
    change_address(vic, "boss@company.example")
    vic.post("/account/verify/")
    assert Client().post(mailed_link()).url.startswith("/sign-in/")
    assert "for another account" in boss.get(mailed_link()).text
    assert boss.post(mailed_link()).status_code == 404
    assert not any(map(is_verified, User.objects.all()))


def test_a_new_address_is_not_verified_by_the_old_one_or_its_link(maintainer):
    verify(maintainer)
    change_address(maintainer, "second@example.org")
    assert not is_verified(maintainer.user)
    maintainer.post("/account/verify/")
    change_address(maintainer, "boss@example.org")
    assert maintainer.post(mailed_link()).status_code == 404
    assert not is_verified(maintainer.user)


def test_the_operator_makes_no_administrator_of_whoever_typed_an_address(maintainer, monkeypatch):
    monkeypatch.setattr(account, "django_ready", nullcontext)
    arguments = Namespace(name="mia@example.org", administrator=True)
    with pytest.raises(CommandError, match="has not verified it"):
        account.run(arguments)
    assert not User.objects.get().is_superuser
    verify(maintainer)
    account.run(arguments)
    assert User.objects.get().is_superuser


def test_an_account_cannot_send_links_to_one_address_after_another(maintainer, mailoutbox):
    for number in range(7):
        change_address(maintainer, f"person{number}@example.org")
        maintainer.post("/account/verify/")
    assert len(mailoutbox) == 5
