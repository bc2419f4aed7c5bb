"""Whose email it is: the whole project's, or one owner's."""

from typing import NamedTuple

from django.db.models import Q

from accounts.mail import link
from advice.quarantine.owners import is_entry_of
from results.models import Project
from results.owners.reading import is_owned_by


class Audience(NamedTuple):
    project: Project
    owner: str = ""

    @property
    def tests(self) -> Q:
        """Matches the rows that are about its tests."""
        return is_owned_by(self.project.id, self.owner) if self.owner else Q()

    @property
    def quarantines(self) -> Q:
        return is_entry_of(self.project.id, self.owner) if self.owner else Q()

    @property
    def home(self) -> str:
        return self.list_url("team" if self.owner else "overview")

    def list_url(self, name: str, **query: str) -> str:
        """A page that lists the same tests as the email."""
        return link(name, self.project.slug, **query, **({"owner": self.owner} if self.owner else {}))
