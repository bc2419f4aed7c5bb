"""What a maintainer does to rules, from the page or the API. The record names a rule, and never its address."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from notify.channels.destinations import Destination, destination_of
from notify.channels.failures import BadAddressError
from notify.channels.webhook import new_signing_secret
from notify.outgoing.encryption import Secret
from notify.outgoing.queue import call
from notify.rules.matching import newest_sequence
from notify.rules.models import Delivery, NotificationRule
from notify.rules.sending import UNREADABLE, is_neglected
from notify.rules.tasks import send_notifications
from notify.rules.wording import TEST_TITLE
from results.models import Project
from results.owners.reading import NOBODY, teams_of
from results.projects.lanes import lane_slug
from results.projects.record import Verb, record
from results.sql import project_lock

NEGLECTED = "A message is overdue. The workers or the scheduler may be down, or busy with receivers that hang."


def clean_address(pasted: str) -> Destination:
    try:
        return destination_of(pasted)
    except BadAddressError as error:
        raise ValidationError(str(error)) from None


def clean_lanes(names: Iterable[str]) -> list[str]:
    lanes = list(dict.fromkeys(map(lane_slug, names)))
    if "" in lanes:
        raise ValidationError("A lane's name needs a letter or a digit.")
    return lanes


def clean_owners(names: Iterable[str]) -> list[str]:
    owners = list(dict.fromkeys(names))
    if any("@" not in owner and owner.lower() != NOBODY for owner in owners):
        raise ValidationError(f"Spell an owner as CODEOWNERS does, such as @org/team, or write “{NOBODY}”.")
    return owners


def save_rule(
    project: Project, rule: NotificationRule | None, changes: Mapping[str, Any], actor: str
) -> NotificationRule:
    """Makes a rule, or changes those fields of one. `address` is a Destination. Raises ValidationError."""
    fields = {name: value for name, value in changes.items() if name != "address"}
    if "address" in changes:
        fields |= _fields_of(changes["address"])
    with project_lock(project.id):
        others = project.notification_rules.exclude(id=rule.id if rule else 0)
        if others.filter(name=fields.get("name")).exists():
            raise ValidationError({"name": "Another rule has this name."})
        if not rule:
            rule = project.notification_rules.create(last_sequence=newest_sequence(project.id), **fields)
            record(project, actor, Verb.CHANGED_NOTIFICATIONS, f"Added {rule.name} ({rule.channel})")
        elif changes:
            project.notification_rules.filter(id=rule.id).update(**fields)
            rule.refresh_from_db()
            record(project, actor, Verb.CHANGED_NOTIFICATIONS, f"Changed the {', '.join(changes)} of {rule.name}")
    return rule


def delete_rule(rule: NotificationRule, actor: str) -> None:
    with project_lock(rule.project_id):
        if row := NotificationRule.objects.select_for_update().filter(id=rule.id).first():  # no delivery is added now
            row.delete()
            record(rule.project, actor, Verb.CHANGED_NOTIFICATIONS, f"Deleted {rule.name}")


@transaction.atomic
def queue_test(rule: NotificationRule) -> Delivery:
    """It goes the way of any message, so that it tests the worker too."""
    NotificationRule.objects.select_for_update(no_key=True).filter(id=rule.id).first()  # a double click makes one
    test, _ = rule.deliveries.get_or_create(kind=Delivery.TEST, state=Delivery.State.WAITING, title=TEST_TITLE)
    transaction.on_commit(lambda: call(send_notifications))
    return test


@transaction.atomic
def drop_what_waited() -> None:
    """After a restore. The server that was backed up has probably sent it since."""
    waiting = Delivery.objects.filter(state=Delivery.State.WAITING)
    waiting.update(state=Delivery.State.DROPPED, note="It was waiting when the backup was taken.")
    for rule in NotificationRule.objects.all():
        rule.last_sequence = newest_sequence(rule.project_id)
        rule.save(update_fields=["last_sequence"])


def warnings_of(rule: NotificationRule) -> list[str]:
    """Why it may stay silent. A lane or an owner can be named before its first upload, so a slip is not refused."""
    lanes = set(rule.project.lanes.filter(name__in=rule.lanes).values_list("name", flat=True))
    owners = {NOBODY, *(team.name.lower() for team in teams_of(rule.project_id))} if rule.owners else set()
    return [
        *([] if rule.address.is_readable else [UNREADABLE]),
        *([NEGLECTED] if is_neglected(rule) else []),
        *(f"There is no lane {name} yet." for name in rule.lanes if name not in lanes),
        *(f"{name} owns no test yet." for name in rule.owners if name.lower() not in owners),
    ]


def _fields_of(destination: Destination) -> dict[str, Any]:
    """A new address starts afresh, and what waits goes to it."""
    now = timezone.now()
    return {
        "channel": destination.channel,
        "address": Secret.of(destination.address),
        "signing_secret": Secret.of(new_signing_secret()),
        "failures": 0,
        "error": "",
        "next_try_at": now,
        "retry_after": now,
    }
