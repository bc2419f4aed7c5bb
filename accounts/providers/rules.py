"""What the operator has set for a provider, and which of its rules fit a person. The settings import this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from accounts.choices import Role

EVERY_PROJECT = "*"


class ProviderKey(StrEnum):
    """Its name in addresses and, in capitals, in the environment's variables."""

    OIDC = "oidc"
    GITHUB = "github"
    GITLAB = "gitlab"


class RuleKind(StrEnum):
    DOMAIN = "domain"
    GROUP = "group"


@dataclass(frozen=True)
class Rule:
    """Whoever it fits may have an account."""

    kind: RuleKind
    name: str
    roles: Mapping[str, Role]  # by a project's slug, or EVERY_PROJECT


@dataclass(frozen=True)
class Person:
    """What a provider says of someone."""

    main_address: str  # in lower case. It may be empty, or one that they only typed.
    verified_addresses: list[str]  # in lower case, the main one first
    groups: list[str]


@dataclass(frozen=True)
class Provider:
    key: ProviderKey
    name: str
    url: str
    client_id: str
    client_secret: str = field(repr=False)
    rules: tuple[Rule, ...]
    # Whether to believe that an address is verified when it says so. A server that sends no confirmation, as Gitea
    # and GitLab do not until they are set to, says so of whatever address a user types.
    trusts_addresses: bool

    @property
    def id(self) -> str:
        """What connections are stored under. It holds the address, since user 7 of another server is someone else."""
        return f"{self.key} {self.url}"

    @property
    def needs_groups(self) -> bool:
        return any(rule.kind == RuleKind.GROUP for rule in self.rules)

    def names_a_team_of(self, organization: str) -> bool:
        """For GitHub."""
        return any(rule.name.lower().startswith(f"{organization.lower()}/") for rule in self.rules)

    def rules_for(self, person: Person) -> list[Rule]:
        return [rule for rule in self.rules if self._fits(rule, person)]

    def address_for(self, person: Person) -> str:
        """For a new account: their address in one of the rules' domains, or any verified one, or their main one."""
        domains = {rule.name for rule in self.rules if rule.kind == RuleKind.DOMAIN}
        at_work = [address for address in person.verified_addresses if _domain_of(address) in domains]
        return next(iter(at_work + person.verified_addresses), person.main_address)

    def _fits(self, rule: Rule, person: Person) -> bool:
        if rule.kind == RuleKind.DOMAIN:
            return rule.name in map(_domain_of, person.verified_addresses)
        if self.key == ProviderKey.OIDC:  # which may hold two groups that differ only in case
            return rule.name in person.groups
        return rule.name.lower() in map(str.lower, person.groups)


def _domain_of(address: str) -> str:
    return address.rpartition("@")[2]
