"""Who belongs to a project, its tokens and its recipients are no business of a visitor's."""

from django.db.models import QuerySet

from results.models import Decision, Project
from results.projects.record import Verb

ABOUT_ACCESS = (Verb.CHANGED_MEMBERS, Verb.CHANGED_TOKENS, Verb.CHANGED_EMAIL, Verb.CHANGED_CODE_HOST)


def readable_decisions(project: Project, visitor: bool) -> QuerySet[Decision]:
    """The newest first."""
    decisions = project.decisions.select_related("lane", "test").order_by("-at", "-id")
    return decisions.exclude(verb__in=ABOUT_ACCESS) if visitor else decisions
