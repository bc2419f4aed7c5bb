"""Who belongs to a project."""

from django.contrib.auth.models import User

from accounts.choices import rank
from accounts.models import Membership, Role
from accounts.signals import access_ended, member_joined
from results.models import Project
from results.projects.record import Verb, record
from results.sql import project_lock


def join(project: Project, user: User, role: str) -> None:
    with project_lock(project.id):
        project.memberships.update_or_create(user=user, defaults={"role": role})
        record(project, user.username, Verb.CHANGED_MEMBERS, f"{user.username} joined as a {role}")
        member_joined.send(None, user=user, project=project, role=role)


def give_maintainer(project: Project) -> None:
    """For a project made on the command line: the first administrator, as if they had made it on the page."""
    if administrator := User.objects.filter(is_superuser=True).order_by("id").first():
        join(project, administrator, Role.MAINTAINER)


def is_own_promotion(member: Membership, role: str, by: User) -> bool:
    """A maintainer by rule could otherwise keep the role after leaving the group."""
    return member.user == by and not by.is_superuser and rank(role) > rank(member.role)


def change_role(member: Membership, role: str | None, by: User) -> bool:
    """None removes the member. Refuses for the last maintainer, unless an administrator asks: they can still get in."""
    project, name = member.project, member.user.username
    with project_lock(project.id):  # or two maintainers could remove each other at once
        if role != Role.MAINTAINER:
            is_last_maintainer = list(project.memberships.filter(role=Role.MAINTAINER)) == [member]
            if is_last_maintainer and not by.is_superuser:
                return False
            project.invitations.filter(invited_by=member.user, used_by=None).delete()  # they have seen those links
        row = project.memberships.filter(id=member.id)
        if role and row.exclude(role=role).update(role=role):
            record(project, by.username, Verb.CHANGED_MEMBERS, f"Made {name} a {role}")
        elif not role and row.delete()[0]:
            record(project, by.username, Verb.CHANGED_MEMBERS, f"Removed {name}")
            if not project.grants.filter(connection__user=member.user).exists():
                end_access(project, member.user, by.username)
    return True


def end_access(project: Project, user: User, actor: str) -> None:
    access_ended.send(None, user=user, projects=Project.objects.filter(id=project.id), actor=actor)
