"""Who gets a project's weekly email, and who may change that.

An account controls the recipients that name it as their `user`. Anyone can type any address into their account, so a
recipient is theirs for good only once the address is proven: verified, or the one that a maintainer invited them by.
One that they subscribe on their own word is only `claimed`. The claim, and any unsubscription made under it, gives way
to a maintainer who adds the address, to whoever proves it, and to the holder of its link.

Whoever reads the mailbox controls its recipient through the link in each email. A maintainer lists and removes
addresses, and cannot undo an unsubscription.
"""

import secrets

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from accounts.addresses import is_verified
from accounts.mail import masked
from accounts.roles import people_of
from notify.models import Recipient
from results.models import Project
from results.projects.record import Verb, record
from results.sql import project_lock


def add_recipient(project: Project, email: str, actor: str, team: str = "") -> Recipient:
    """It belongs to the member who has that address, if that is proven or if they ask for it themselves.

    One that exists stays unsubscribed if it is. With a `team` it gets only that owner's email.
    """
    with project_lock(project.id):
        holder = people_of(project).filter(email__iexact=email).first()
        proven_owner = holder if holder and _is_proven(holder, project) else None
        if holder and not proven_owner and holder.username == actor:
            ownership = {"user": holder, "claimed": True}
        else:
            _end_claim(project.recipients.filter(email=email.lower()), proven_owner)
            ownership = {"user": proven_owner, "claimed": False}
        recipient, created = project.recipients.get_or_create(
            email=email.lower(), team__iexact=team, defaults={**ownership, "team": team}
        )
        if created or recipient.removed:
            project.recipients.filter(id=recipient.id).update(removed=False)
            _record(recipient, actor, "Added")
    return recipient


def give_proven_recipient(project: Project, user: User) -> None:
    """Makes the recipient at a member's address their own, if the address is proven."""
    with project_lock(project.id):
        if _is_proven(user, project):
            recipient = project.recipients.filter(email=user.email.lower())
            _end_claim(recipient, user)
            recipient.update(user=user)


def remove_recipients(recipients: QuerySet[Recipient], actor: str) -> None:
    """One that has unsubscribed is only hidden, so that adding the address again does not subscribe it."""
    for recipient in recipients.filter(removed=False).select_related("project").order_by("project"):
        with project_lock(recipient.project_id):
            row = Recipient.objects.filter(id=recipient.id, removed=False)
            if row.filter(subscribed_at=None).update(removed=True) or row.delete()[0]:
                _record(recipient, actor, "Removed")


def set_subscribed(recipient: Recipient, wanted: bool, actor: str) -> None:
    """Only for the recipient's own account, or for the holder of its link."""
    with project_lock(recipient.project_id):
        _row(recipient).filter(claimed=True).exclude(user__username=actor).update(user=None, claimed=False)
        if not wanted:
            changed = _row(recipient).exclude(subscribed_at=None).update(subscribed_at=None)
        else:
            changed = _row(recipient).filter(subscribed_at=None).update(subscribed_at=timezone.now(), removed=False)
        if changed:
            _record(recipient, actor, "Subscribed" if wanted else "Unsubscribed")


def move_subscriptions(user: User) -> None:
    """To the user's new address. A recipient that is already there stays as it is, and so does an unsubscription."""
    old = Recipient.objects.filter(user=user).exclude(email=user.email).exclude(subscribed_at=None)
    for recipient in old.select_related("project").order_by("project"):
        with project_lock(recipient.project_id):
            if recipient.project.recipients.filter(email=user.email, team=recipient.team).exists():
                remove_recipients(_row(recipient), user.username)
            else:
                new_key = secrets.token_urlsafe()  # the old mailbox has the old one in its emails
                claimed = not _is_proven(user, recipient.project)
                _row(recipient).update(email=user.email, key=new_key, claimed=claimed, failures=0, error="")
                _record(recipient, user.username, f"Put {masked(user.email)} in place of")


def _is_proven(user: User, project: Project) -> bool:
    return is_verified(user) or project.invitations.filter(used_by=user, email=user.email.lower()).exists()


def _end_claim(recipient: QuerySet[Recipient], proven_owner: User | None) -> None:
    claimed = recipient.filter(claimed=True)
    by_another = claimed.exclude(user=proven_owner) if proven_owner else claimed
    by_another.filter(subscribed_at=None).delete()  # the unsubscription was not theirs to make
    claimed.update(user=proven_owner, claimed=False)


def _row(recipient: Recipient) -> QuerySet[Recipient]:
    return Recipient.objects.filter(id=recipient.id)


def _record(recipient: Recipient, actor: str, deed: str) -> None:
    team = f", for {recipient.team}" if recipient.team else ""
    record(recipient.project, actor, Verb.CHANGED_EMAIL, f"{deed} {masked(recipient.email)}{team}")
