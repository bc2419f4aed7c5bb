"""Who belongs to a project."""

from django.contrib.auth.models import User

from dashboards.report.schedule import add_recipient
from results.models import Membership, Project, Role
from results.storage.sql import writing


def join(project: Project, user: User, role: str) -> None:
    project.memberships.update_or_create(user=user, defaults={"role": role})
    if role == Role.MAINTAINER and user.email:
        add_recipient(project, user.email)


def change_role(member: Membership, role: str | None, by: User) -> bool:
    """None removes the member. Refuses for the last maintainer, unless an administrator asks: they can still get in."""
    project, maintainers = member.project, member.project.memberships.filter(role=Role.MAINTAINER)
    with writing(project.id):  # or two maintainers could remove each other at once
        if role != Role.MAINTAINER:
            if not by.is_superuser and list(maintainers) == [member]:
                return False
            project.invitations.filter(invited_by=member.user).delete()  # they have seen those links
        row = project.memberships.filter(id=member.id)
        if role:
            row.update(role=role)
        else:
            row.delete()
            project.recipients.filter(email=member.user.email.lower()).delete()
    return True
