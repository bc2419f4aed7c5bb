"""From a new server to a working team, in Chromium and on the command line."""

from email import message_from_bytes, policy

from playwright.sync_api import expect

from tests.accounts.people import PASSWORD
from tests.api import Api
from tests.dashboards.test_browser import inspect


def submit(page, button, **fields):
    inspect(page)
    for name, value in fields.items():
        page.locator(f"main [name={name}]").fill(value)
    page.locator("main").get_by_role("button", name=button, exact=True).click()


def open_tab(page, name):
    page.get_by_role("navigation", name="Settings").get_by_role("link", name=name).click()


def test_setting_up_a_team(served, page, tmp_path):
    problems, passwords = [], {"password1": PASSWORD, "password2": PASSWORD}
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("dialog", lambda dialog: dialog.accept())

    page.goto(served.run("migrate").stdout.split()[-1])
    submit(page, "Create account", username="ada", email="ada@example.org", **passwords)
    page.goto(f"{served.url}/projects/new/")
    submit(page, "Create project", name="Team <b>Kernels</b>", slug="team")
    page.get_by_role("navigation", name="Project").get_by_role("link", name="Settings").click()
    submit(page, "Save", default_branch="main")

    open_tab(page, "Tokens")
    submit(page, "Create token", name="nightly")
    api = Api("team", page.inner_text("#secret"), served.url)
    api.run(0, {"a": "passed"}, wait=1)
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("status")).to_contain_text("revoked")
    assert api.send(b"").status == 401

    open_tab(page, "Lanes")
    page.get_by_role("link", name="Edit cpu").click()
    submit(page, "Save", default_limit="90")
    expect(page.get_by_role("cell", name="90 s")).to_be_visible()
    open_tab(page, "Policy")
    submit(page, "Save", pressure="0.85")
    expect(page.get_by_label("Timeout pressure")).to_have_value("0.85")

    open_tab(page, "Weekly email")
    submit(page, "Add", addresses="ci@example.org")
    page.get_by_role("link", name="Preview").click()
    expect(page.frame_locator("iframe").get_by_role("heading", level=1)).to_have_text("Team <b>Kernels</b>")
    submit(page, "Send me a test")
    expect(page.get_by_role("status")).to_contain_text("saved in the server's mail folder")
    page.frame_locator("iframe").get_by_role("link", name="Open the overview").click()
    expect(page).to_have_url(f"{served.url}/p/team/")

    page.goto(f"{served.url}/p/team/settings/members/")
    submit(page, "Invite", email="noor@example.org")
    invitation = page.inner_text("#secret")
    page.get_by_role("button", name="Sign out").click()
    page.goto(invitation)
    submit(page, "Create account", username="noor", **passwords)
    page.get_by_role("link", name="Account").click()
    submit(page, "Subscribe")
    expect(page.get_by_role("button", name="Unsubscribe")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()

    page.goto(served.run("account", "noor", "--administrator").stdout.split()[-1])
    submit(page, "Save and sign in", new_password1=PASSWORD[::-1], new_password2=PASSWORD[::-1])
    page.get_by_role("button", name="Sign out").click()
    page.goto(f"{served.url}/people/")
    submit(page, "Sign in", username="noor", password=PASSWORD[::-1])
    expect(page.get_by_role("heading", level=1)).to_have_text("People")
    inspect(page)
    assert problems == []

    assert served.run("report", "team", "--out", tmp_path / "week.eml").returncode == 0
    email = message_from_bytes((tmp_path / "week.eml").read_bytes(), policy=policy.default)
    assert email["Subject"].startswith("Team <b>Kernels</b>: no runs since")
    assert f"{served.url}/p/team/" in email.get_body(["html"]).get_content()
