"""Reads the ways to sign in from the environment. docs/signing-in.md describes the variables."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from accounts.choices import Role
from accounts.providers.rules import Provider, ProviderKey, Rule, RuleKind
from lanewatch.errors import CommandError

NAMES = {ProviderKey.OIDC: "single sign-on", ProviderKey.GITHUB: "GitHub", ProviderKey.GITLAB: "GitLab"}
PUBLIC_SERVERS = {ProviderKey.GITHUB: "https://github.com", ProviderKey.GITLAB: "https://gitlab.com"}
NEEDED = ("URL", "CLIENT_ID", "CLIENT_SECRET")
OPTIONAL = ("NAME", "JOIN", "TRUST_ADDRESSES")
LOOPBACK = ("127.0.0.1", "::1", "localhost")
DISCOVERY_PATH = "/.well-known/openid-configuration"
LONGEST_URL = 190  # django-allauth stores it, with the provider's key, in 200 characters
SWITCH = {"on": True, "off": False}

DOMAIN = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)+")
EVERY_USERS_DOMAIN = re.compile(r"users\.noreply\..*")  # GitHub and GitLab give each user an address there
PROJECT_AND_ROLE = re.compile(r"(\*|[a-z0-9_-]+)\s*:\s*(\w+)")
EXAMPLE = "Write rules such as `domain:example.com -> *:viewer; group:acme/gpu -> numkern:triager, ops:viewer`."


def providers_from(environment: Mapping[str, str]) -> dict[str, Provider]:
    """By key. A variable that is empty counts as unset."""
    providers: dict[str, Provider] = {}
    for key in ProviderKey:
        prefix = f"LANEWATCH_{key.upper()}_"
        values = {part: environment.get(prefix + part, "").strip() for part in NEEDED + OPTIONAL}
        if any(values.values()):
            providers[key] = _provider(key, prefix, values)
    return providers


def passwords_are_on(environment: Mapping[str, str], providers: Mapping[str, Provider]) -> bool:
    are_on = _is_on("LANEWATCH_PASSWORDS", environment.get("LANEWATCH_PASSWORDS", "").strip(), default=True)
    if not are_on and not providers:
        raise CommandError("LANEWATCH_PASSWORDS is off and no provider is set, so nobody could sign in.")
    return are_on


def _is_on(variable: str, value: str, default: bool) -> bool:
    if value and value.lower() not in SWITCH:
        raise CommandError(f"{variable} must be on or off.")
    return SWITCH.get(value.lower(), default)


def _provider(key: ProviderKey, prefix: str, values: dict[str, str]) -> Provider:
    values = values | {"URL": values["URL"] or PUBLIC_SERVERS.get(key, "")}
    if missing := [prefix + part for part in NEEDED if not values[part]]:
        raise CommandError(f"Signing in through {NAMES[key]} also needs {' and '.join(missing)}.")
    url = values["URL"].removesuffix(DISCOVERY_PATH).rstrip("/")
    if not _is_safe_server(url):
        raise CommandError(f"{prefix}URL must be a server's plain https:// address. Only this machine may use http://.")
    rules = _rules(f"{prefix}JOIN", values["JOIN"])
    is_trusted = _is_on(f"{prefix}TRUST_ADDRESSES", values["TRUST_ADDRESSES"], default=url in PUBLIC_SERVERS.values())
    if not is_trusted and any(rule.kind == RuleKind.DOMAIN for rule in rules):
        raise CommandError(
            f"{prefix}JOIN has a domain rule, but some servers call any address that a user types verified. "
            f"Use groups, or set {prefix}TRUST_ADDRESSES=on if nobody can give themselves another's address at {url}."
        )
    name = values["NAME"] or NAMES[key]
    return Provider(key, name, url, values["CLIENT_ID"], values["CLIENT_SECRET"], rules, is_trusted)


def _is_safe_server(url: str) -> bool:
    """The client's secret goes there, and its answer says who someone is."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    is_private = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in LOOPBACK)
    is_plain = bool(parts.hostname) and not (parts.username or parts.query or parts.fragment)
    return is_private and is_plain and len(url) <= LONGEST_URL


def _rules(variable: str, value: str) -> tuple[Rule, ...]:
    rules = []
    for text in filter(None, map(str.strip, re.split(r"[;\n]", value))):
        try:
            rules.append(_rule(text))
        except ValueError as error:
            raise CommandError(f"{variable}: cannot read `{text}`. {error}") from None
    return tuple(rules)


def _rule(text: str) -> Rule:
    who, arrow, offers = text.partition("->")
    kind, _, name = (part.strip() for part in who.partition(":"))
    if kind not in list(RuleKind) or not name or re.search(r"\*|(domain|group):", name):
        raise ValueError(EXAMPLE)
    if kind == RuleKind.DOMAIN:
        name = name.lower()
        if not DOMAIN.fullmatch(name):
            raise ValueError("A domain is the whole of what follows the @, such as example.com.")
        if EVERY_USERS_DOMAIN.fullmatch(name):
            raise ValueError("Every user of that service has an address there.")
    roles = dict(map(_project_and_role, offers.split(","))) if arrow else {}
    return Rule(RuleKind(kind), name, roles)


def _project_and_role(text: str) -> tuple[str, Role]:
    if not (match := PROJECT_AND_ROLE.fullmatch(text.strip())):
        raise ValueError(EXAMPLE)
    slug, role = match.groups()
    if role not in Role.values:
        raise ValueError(f"The roles are {', '.join(Role.values)}.")
    return slug, Role(role)
