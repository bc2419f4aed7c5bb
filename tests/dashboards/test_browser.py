"""The pages in Chromium, on a real stack."""

import subprocess
import sys

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.api import Api
from tests.dashboards import inside_story
from tests.dashboards.story import FLAKE, LONG, RUNS, SLOW, send

SIGN_IN = """
from django.contrib.auth.models import User
from django.test import Client
from results.models import Project
user, client = User.objects.create_user("pages@example.org"), Client()
Project.objects.get(slug="pages").memberships.create(user=user, role="maintainer")
client.force_login(user)
print(client.session.session_key)
"""


@pytest.fixture(scope="module")
def site(served):
    api = Api("pages", served.create_project("pages"), served.url)
    send(api)
    api.settle()
    command = [sys.executable, "manage.py", "shell", "-v0", "-c", SIGN_IN]
    return api, subprocess.check_output(command, env=served.env, text=True).split()[-1]


@pytest.fixture(scope="module")
def window(browser):
    """One for all tests, so that Plotly is fetched and compiled once."""
    with browser.new_context() as context:
        yield context


@pytest.fixture
def tab(site, window):
    """Signed in, on the lanes page. A console error or a request to another host fails the test."""
    api, session = site
    page, problems = window.new_page(), []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda sent: sent.url.startswith((api.server, "data:")) or problems.append(sent.url))
    window.add_cookies([{"name": "lanewatch_session", "value": session, "url": api.server}])
    page.goto(f"{api.server}/p/pages/lanes/")
    yield page
    page.close()
    assert problems == []


def inspect(tab):
    """No serious barrier, no sideways scrolling, and no name that has become markup."""
    expect(tab.locator(".chart:not(:has(.main-svg))")).to_have_count(0, timeout=30_000)
    found = Axe().run(tab).response["violations"]
    serious = [one for one in found if one["impact"] in ("serious", "critical")]
    assert [(tab.url, one["id"], one["nodes"][0]["html"]) for one in serious] == []
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth"), tab.url
    assert tab.locator("main img, [href='https://example.org']").count() == 0


def cut_off(tab):
    """The tables and tabs that have more than fits their width."""
    script = "parts => parts.filter(one => one.scrollWidth > one.clientWidth + 1).map(one => one.innerText)"
    return tab.locator("main :is(.scroll, .tabs)").evaluate_all(script)


def follow(tab, name):
    tab.get_by_role("navigation", name="Project").get_by_role("link", name=name).click()


def test_the_morning_round(tab):
    follow(tab, "Overview")
    inspect(tab)
    tab.get_by_role("link", name="4 failed").click()
    expect(tab.get_by_text("1 new failure")).to_be_visible()
    inspect(tab)
    tab.get_by_role("link", name="This commit on every lane").click()
    expect(tab.get_by_role("heading", name=f"Commit c{RUNS - 1}")).to_be_visible()
    inspect(tab)
    for name in ("Flaky and broken", "Exclusions", "Compare", "Uploads"):
        follow(tab, name)
        inspect(tab)
    tab.goto(tab.url.replace("/uploads/", "/imports/"))
    files = "() => { const data = new DataTransfer(); data.items.add(new File(['hello'], 'notes.txt')); return data }"
    tab.get_by_role("heading", level=1).dispatch_event("drop", {"dataTransfer": tab.evaluate_handle(files)})
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("notes.txt was refused")).to_be_visible()


def test_a_name_stays_text_in_a_chart_and_a_click_opens_its_test(tab):
    follow(tab, "Timeouts")
    inspect(tab)
    tab.locator(".chart .point").hover(force=True)
    expect(tab.locator(".hovertext")).to_contain_text(SLOW[:70])
    tab.locator(".chart .point").click(force=True)
    expect(tab.get_by_role("heading", level=1)).to_have_text(SLOW)


def test_on_a_phone_in_the_dark_by_keyboard(tab):
    tab.set_viewport_size({"width": 375, "height": 700})
    tab.get_by_role("button", name="Switch between light and dark").press("Enter")
    follow(tab, "Overview")
    assert tab.evaluate("getComputedStyle(document.documentElement).colorScheme") == "dark"
    inspect(tab)
    tab.keyboard.press("/")
    tab.keyboard.type("gemm<\n")
    tab.get_by_role("link", name="Gemm<").press("Enter")
    expect(tab.get_by_role("heading", level=1)).to_have_text(LONG)
    inspect(tab)


def test_a_phone_cuts_no_table_off(tab, site):
    api = site[0]
    run = f"runs/{api.list('runs/', lane='gpu')[0]['id']}/"
    lists = "lanes/ quarantine/decisions/ track-record/ runs/ uploads/ compare/"
    tab.set_viewport_size({"width": 375, "height": 700})
    for path in (*lists.split(), f"{run}?show=reports", f"{run}?show=passed", f"commits/c{RUNS - 1}/"):
        tab.goto(f"{api.server}/p/pages/{path}")
        assert cut_off(tab) == [], path


def test_a_timeline_keeps_names_as_text_and_a_click_opens_its_test(tab, site):
    api = site[0]
    api.run(0, inside_story.report(overlap=True, cascade=True), lane="h100")
    api.settle()
    [run] = api.list("runs/", lane="h100")
    tab.goto(f"{api.server}/p/pages/runs/{run['id']}/")
    tab.get_by_text("It took 4 tests down with it").click()
    expect(tab.get_by_role("link", name=inside_story.VICTIMS[0])).to_be_visible()
    inspect(tab)
    tab.get_by_role("link", name="Timeline").click()
    expect(tab.locator(".chart")).to_have_count(2)
    inspect(tab)
    culprit = tab.locator(".chart").last.locator(".trace").last.locator(".point path")
    culprit.hover(force=True)
    expect(tab.locator(".hovertext")).to_contain_text(inside_story.CULPRIT)
    culprit.click(force=True)
    expect(tab.get_by_role("heading", level=1)).to_have_text(inside_story.CULPRIT)


def test_the_api_docs_work_under_the_policy(tab):
    follow(tab, "API")
    expect(tab.get_by_text("/api/v1/projects/{slug}/compare/").first).to_be_visible(timeout=30_000)


def test_advice_is_accepted_and_snoozed_in_bulk(tab, site):
    follow(tab, "Recommendations")
    inspect(tab)
    tab.get_by_role("button", name="Skip test").click()
    expect(tab.get_by_role("status")).to_contain_text("Accepted: 1 test on 1 lane")
    site[0].settle()
    tab.get_by_role("navigation", name="Actions").get_by_role("link", name="Fix").click()
    tab.get_by_label("Select all").check()
    tab.get_by_role("button", name="Snooze selected").click()
    expect(tab.get_by_text("No advice fits these filters")).to_be_visible()
    follow(tab, "Quarantine")
    expect(tab.get_by_role("link", name=FLAKE)).to_be_visible()
    inspect(tab)
    tab.get_by_role("link", name="Edit").click()
    inspect(tab)
    tab.get_by_label("Mute").check()
    tab.get_by_role("button", name="Save").click()
    expect(tab.get_by_text("In quarantine on gpu, muted.")).to_be_visible()
    assert [entry["mode"] for entry in site[0].list("quarantine/")] == ["mute"]
