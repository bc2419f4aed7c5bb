"""Owners on the pages."""

import csv

import pytest
from django.test import Client

from results.models import Project
from results.owners.assigning import update_owners
from results.owners.rules import add_rule
from tests.dashboards.story import FLAKE, address, newest_run, page_of

TEAM, ADDRESS = "@org/flakes", "ann@example.org"


@pytest.fixture
def owned(project):
    add_rule(project, "name", "=1+1 *", [TEAM, ADDRESS], "ann")
    update_owners(project.id)


@pytest.mark.usefixtures("owned")
def test_lists_show_owners_export_them_and_filter_by_them(project, maintainer, read):
    for page in ("flaky", "recommendations", "search", "activity"):
        assert read(address(project, page, owner=TEAM), "//a[@class='owner']") == f"{TEAM} | {ADDRESS}", page
        assert not read(address(project, page, owner="none"), "//a[@class='owner']"), page
    for query, chosen in (({}, ""), ({"owner": "none"}, "No owner"), ({"owner": TEAM.upper()}, TEAM)):
        assert read(address(project, "flaky", **query), "//select[@name='owner']/option[@selected]") == chosen
    exported = maintainer.get(address(project, "flaky", format="csv", owner=TEAM)).getvalue().decode("utf-8-sig")
    assert {row["owners"] for row in csv.DictReader(exported.splitlines())} == {f"'{TEAM} {ADDRESS}"}
    assert not read(address(project, "run", newest_run(project).id, owner="@others"), "//a[@class='name']")
    team = read(address(project, "team", owner=TEAM.upper()))
    assert "Flaky1" in team and "became flaky on" in team

    Project.objects.update(public=True)
    for url in (address(project, "owners"), address(project, "flaky"), page_of(project, FLAKE)):
        assert TEAM in (page := Client().get(url).text) and "ann@" not in page and "ann%40" not in page
    assert Client().get(address(project, "team", owner=ADDRESS)).status_code == 404


@pytest.mark.usefixtures("owned")
def test_a_person_chooses_a_tests_owners_and_withdraws_the_choice(project, read, post):
    page, test = page_of(project, FLAKE), project.tests.get(name=FLAKE)
    assert "By the rule for the name =1+1 *" in read(page)
    assert "not spelled as in CODEOWNERS" in post(address(project, "choose-owners", test.id), owners="Bob").text
    post(address(project, "choose-owners", test.id), owners="@bob, @org/qa")
    assert "Owned by @bob @org/qa. Chosen by" in read(page)
    post(address(project, "choose-owners", test.id), withdraw="")
    assert f"Owned by {TEAM}" in read(page)
