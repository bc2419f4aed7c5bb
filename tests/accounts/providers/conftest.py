from urllib.parse import urlsplit

import pytest
import requests
from django.test import Client

from lanewatch.sign_in_settings import providers_from
from tests.stand_ins.sign_in import CLIENT_ID, CLIENT_SECRET, GitHub, GitLab

RULES = "domain:acme.example -> numkern:viewer; group:Acme/gpu -> numkern:triager; group:acme/leads -> *:maintainer"


class Provider:
    """A stand-in that the site is set up for, and a browser's way there and back."""

    def __init__(self, key, server, settings):
        self.key, self.server, self.settings = key, server, settings
        self.configure()

    def configure(self, **changes):
        values = {"URL": self.server.url, "CLIENT_ID": CLIENT_ID, "CLIENT_SECRET": CLIENT_SECRET, "JOIN": RULES}
        values["TRUST_ADDRESSES"] = "on"
        environment = {f"LANEWATCH_{self.key.upper()}_{name}": value for name, value in (values | changes).items()}
        self.settings.SIGN_IN_PROVIDERS = providers_from(environment)

    def way_back(self, person, client, **form):
        self.server.at_the_browser = person
        there = client.post(f"/sign-in/{self.key}/", form)["Refresh"].removeprefix("0; url=")
        back = urlsplit(requests.get(there, allow_redirects=False, timeout=10).headers["Location"])
        return f"{back.path}?{back.query}"

    def sign_in(self, person, client=None, **form):
        """The site's answer, whose `client` is the person's browser."""
        client = client or Client()
        return client.get(self.way_back(person, client, **form))

    def connect(self, person, client):
        return self.sign_in(person, client, connect="")


@pytest.fixture
def github(project, settings):
    with GitHub() as server:
        yield Provider("github", server, settings)


@pytest.fixture
def gitlab(project, settings):
    with GitLab() as server:
        yield Provider("gitlab", server, settings)


@pytest.fixture(params=["github", "gitlab"])
def provider(request, db):
    return request.getfixturevalue(request.param)
