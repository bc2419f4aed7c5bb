"""OpenID Connect in Chromium, against a real Gitea."""

import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from accounts.addresses import is_verified
from lanewatch.sign_in_settings import providers_from
from tests.dashboards.test_browser import inspect
from tests.gitea import PASSWORD

GROUP_RULE = "group:sso:leads -> numkern:maintainer"


@pytest.fixture
def configure(live_server, project, gitea, settings):
    """The site is served from this process, which is much quicker to start than a stack of its own."""
    settings.SITE_URL = live_server.url
    app = {"name": "Lanewatch", "redirect_uris": [f"{live_server.url}/sign-in/oidc/callback/"]}
    made = gitea.call("POST", "user/applications/oauth2", confidential_client=True, **app)
    values = {"URL": gitea.url, "NAME": "Gitea", "CLIENT_ID": made["client_id"], "CLIENT_SECRET": made["client_secret"]}

    def configure(**more):
        environment = {f"LANEWATCH_OIDC_{name}": value for name, value in (values | more).items()}
        settings.SIGN_IN_PROVIDERS = providers_from(environment)

    return configure


def test_joining_by_a_team_and_leaving_it(live_server, configure, gitea, page):
    site, problems = live_server.url, []
    configure(JOIN=GROUP_RULE)
    page.on("console", lambda message: "Content Security Policy" in message.text and problems.append(message.text))
    gitea.add_user("sana", "sana@sso.example")
    gitea.call("POST", "orgs", username="sso", visibility="private")
    team = gitea.call("POST", "orgs/sso/teams", name="Leads", permission="read", units=["repo.code"])
    gitea.call("PUT", f"teams/{team['id']}/members/sana")

    page.goto(f"{site}/p/numkern/settings/members/")
    inspect(page)
    page.get_by_role("button", name="Continue with Gitea").click()
    page.locator("[name=user_name]").fill("sana")
    page.locator("[name=password]").fill(PASSWORD)
    page.get_by_role("button", name="Sign In", exact=True).click()
    page.get_by_role("button", name="Authorize Application").click()
    expect(page.get_by_text("1 maintainer, through the group sso:leads at Gitea")).to_be_visible(timeout=30_000)
    inspect(page)
    assert not is_verified(User.objects.get())  # Gitea calls it verified, though it has mailed nobody

    configure(JOIN=f"{GROUP_RULE}; domain:sso.example -> numkern:viewer", TRUST_ADDRESSES="on")
    gitea.call("DELETE", f"teams/{team['id']}/members/sana")
    page.get_by_role("button", name="Sign out").click()
    page.goto(f"{site}/p/numkern/")
    page.get_by_role("button", name="Continue with Gitea").click()
    page.get_by_role("link", name="Account").click()
    expect(page.get_by_text("Verified", exact=True)).to_be_visible()
    inspect(page)
    assert page.goto(f"{site}/p/numkern/settings/").status == 403
    assert User.objects.get().email == "sana@sso.example"
    assert problems == []
