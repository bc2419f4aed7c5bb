import re
from pathlib import Path

import pytest

from accounts.providers.rules import ProviderKey
from ingest.services import github_api_url
from lanewatch.errors import CommandError
from lanewatch.sign_in_settings import NEEDED, OPTIONAL, passwords_are_on, providers_from

GITHUB = {"LANEWATCH_GITHUB_CLIENT_ID": "id", "LANEWATCH_GITHUB_CLIENT_SECRET": "hunter2"}


def read(environment):
    return passwords_are_on(environment, providers_from(environment))


def test_empty_variables_set_nothing():
    assert providers_from({"LANEWATCH_OIDC_URL": "", "LANEWATCH_GITHUB_JOIN": " "}) == {}
    assert read({"LANEWATCH_PASSWORDS": ""}) is True
    assert read(GITHUB | {"LANEWATCH_PASSWORDS": "Off"}) is False


def test_rules_are_read_as_people_write_them():
    join = "domain: Example.COM;\n group:cn=GPU Team,ou=groups->numkern:triager , *: viewer\ngroup:acme:owners;"
    [provider] = providers_from(GITHUB | {"LANEWATCH_GITHUB_JOIN": join}).values()
    assert [(rule.kind, rule.name, rule.roles) for rule in provider.rules] == [
        ("domain", "example.com", {}),
        ("group", "cn=GPU Team,ou=groups", {"numkern": "triager", "*": "viewer"}),
        ("group", "acme:owners", {}),
    ]
    assert "hunter2" not in repr(provider)


@pytest.mark.parametrize(
    ("name", "value", "told"),
    [
        ("GITHUB_CLIENT_SECRET", "", "needs LANEWATCH_GITHUB_CLIENT_SECRET"),
        ("OIDC_JOIN", "domain:example.com", "needs LANEWATCH_OIDC_URL and"),
        ("GITHUB_URL", "github.example.com", "https://"),
        ("GITHUB_URL", "http://github.example.com", "https://"),
        ("GITHUB_URL", "https://me:hunter2@github.example.com", "plain"),
        ("GITHUB_JOIN", "example.com", "such as"),
        ("GITHUB_JOIN", "group:*", "such as"),
        ("GITHUB_JOIN", "group:", "such as"),
        ("GITHUB_JOIN", "group:acme, group:other", "such as"),
        ("GITHUB_JOIN", "domain:@example.com", "follows the @"),
        ("GITHUB_JOIN", "domain:users.noreply.github.com", "Every user"),
        ("GITHUB_JOIN", "group:acme -> numkern", "such as"),
        ("GITHUB_JOIN", "group:acme -> numkern:admin", "viewer, triager, maintainer"),
        ("GITHUB_TRUST_ADDRESSES", "yes", "on or off"),
        ("PASSWORDS", "no", "on or off"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_quoted(name, value, told):
    with pytest.raises(CommandError, match=re.escape(told)) as refusal:
        read(GITHUB | {f"LANEWATCH_{name}": value})
    assert "hunter2" not in str(refusal.value)


def test_a_domain_rule_needs_a_server_that_is_known_to_verify_addresses():
    own_server = GITHUB | {
        "LANEWATCH_GITHUB_JOIN": "domain:acme.example",
        "LANEWATCH_GITHUB_URL": "https://git.example",
    }
    with pytest.raises(CommandError, match="LANEWATCH_GITHUB_TRUST_ADDRESSES=on"):
        read(own_server)
    assert providers_from(own_server | {"LANEWATCH_GITHUB_TRUST_ADDRESSES": "on"})["github"].trusts_addresses
    assert providers_from(GITHUB)["github"].trusts_addresses


def test_passwords_stay_on_without_another_way_in():
    with pytest.raises(CommandError, match="nobody could sign in"):
        read({"LANEWATCH_PASSWORDS": "off"})


def test_where_githubs_api_is():
    servers = ("https://github.com", "https://acme.ghe.com", "https://git.acme.example")
    apis = ["https://api.github.com", "https://api.acme.ghe.com", "https://git.acme.example/api/v3"]
    assert list(map(github_api_url, servers)) == apis


def test_compose_passes_every_variable():
    passed = re.findall(r"(LANEWATCH_\w+):", (Path(__file__).parents[2] / "compose.yaml").read_text())
    read_here = {f"LANEWATCH_{key.upper()}_{part}" for key in ProviderKey for part in NEEDED + OPTIONAL}
    assert read_here | {"LANEWATCH_PASSWORDS"} <= set(passed)
