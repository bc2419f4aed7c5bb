"""The organizations and teams that someone belongs to on GitHub."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from requests import Response, Session

from accounts.providers.rules import Provider

LARGEST_PAGE = 100
MEMBERS_ROLES = ("admin", "member")  # a billing manager is listed too, but has no access to the organization's code


@dataclass
class GitHubGroups:
    """Any failure raises, and ends the sign-in, since half a list would take roles away."""

    session: Session  # with the person's token
    api_url: str
    provider: Provider

    def read(self) -> list[str]:
        """As `org` and `org/team-slug`."""
        return [*self._organizations(), *sorted(self._teams())]

    def _organizations(self) -> Iterator[str]:
        for membership in self._all("user/memberships/orgs"):
            if membership["state"] == "active" and membership["role"] in MEMBERS_ROLES:  # anyone can be invited
                yield membership["organization"]["login"]

    def _teams(self) -> set[str]:
        """The members of a child team belong to the teams above it too, but GitHub lists only the child."""
        found = set()
        for team in self._all("user/teams"):
            organization, parent = team["organization"]["login"], team.get("parent")
            found.add(f"{organization}/{team['slug']}")
            if not self.provider.names_a_team_of(organization):
                continue
            while parent and f"{organization}/{parent['slug']}" not in found:
                found.add(f"{organization}/{parent['slug']}")
                parent = self._get(f"{self.api_url}/orgs/{organization}/teams/{parent['slug']}").json().get("parent")
        return found

    def _all(self, path: str) -> Iterator[Any]:
        url: str | None = f"{self.api_url}/{path}?per_page={LARGEST_PAGE}"
        while url:
            response = self._get(url)
            yield from response.json()
            url = response.links.get("next", {}).get("url")

    def _get(self, url: str) -> Response:
        response = self.session.get(url)
        response.raise_for_status()
        return response
