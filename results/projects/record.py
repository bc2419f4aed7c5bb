"""The record of who changed what."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from typing import Any

from results.models import Decision, Lane, Project
from results.projects.lanes import mark_stale
from results.signals import decided, wake_workers
from results.sql import project_lock

AUTOMATIC = "Lanewatch (automatic)"  # the actor of what no one asked for

Note = Callable[[int | None, str, str], None]  # takes a test's id or None, a verb, and the details


class Verb(StrEnum):
    """What a Decision says was done. The API serves these words, so they do not change."""

    # These four are followed by the recommendation's action, as in "snoozed fix".
    ACCEPTED = "accepted"
    SNOOZED = "snoozed"
    DISMISSED = "dismissed"
    RESTORED = "restored"

    QUARANTINED = "quarantined"
    MUTED = "muted"
    CHANGED_QUARANTINE = "changed the quarantine"
    SPLIT_QUARANTINE = "split the quarantine by lane"
    RELEASED = "released"
    RAISED_LIMIT = "raised the limit"
    LOWERED_LIMIT = "lowered the raised limit"
    WITHDREW_LIMIT = "withdrew the raised limit"
    KEPT_APART = "kept apart"
    WITHDREW_SEPARATION = "no longer keeps apart"
    INTENDED = "accepted exclusions"
    UNINTENDED = "no longer accepts exclusions"
    JOINED_TESTS = "joined two tests"
    PARTED_TESTS = "parted two tests"
    DENIED_RENAME = "denied a rename"
    CONFIRMED_MERGE = "confirmed a merge"
    WITHDREW_MERGE = "withdrew a confirmed merge"
    CLAIMED_FIX = "asked for proof of a fix"
    WITHDREW_FIX = "withdrew a claimed fix"
    CHANGED_PROJECT = "changed the project"
    CHANGED_POLICY = "changed the policy"
    CHANGED_LANE = "changed the lane"
    CHANGED_MEMBERS = "changed the members"
    CHANGED_TOKENS = "changed the tokens"
    CHANGED_EMAIL = "changed the weekly email"
    CHOSE_OWNERS = "chose the owners"
    CHANGED_OWNERS = "changed the owners"
    CHANGED_NOTIFICATIONS = "changed the notifications"
    CHANGED_CODE_HOST = "changed the code host"
    ASKED_FOR_TICKET = "asked for a ticket"
    DELETED_LANE = "deleted a lane"
    DELETED_RUN = "deleted a run"
    DELETED_REPORT = "deleted a report"
    DELETED_IMPORT = "deleted an import"
    DELETED_SCAN = "deleted a scan"


@contextmanager
def recorded_change(project: Project, lane: Lane | None, actor: str) -> Iterator[Note]:
    """A transaction under `project_lock`. What is noted goes on record, and the lane (or all) is analysed again."""
    decisions: list[Decision] = []

    def note(test_id: int | None, verb: str, detail: str) -> None:
        decisions.append(Decision(project=project, lane=lane, test_id=test_id, actor=actor, verb=verb, detail=detail))

    with project_lock(project.id):
        yield note
        if decisions:
            Decision.objects.bulk_create(decisions)
            mark_stale(project.lanes.filter(id=lane.id) if lane else project.lanes.all())
            decided.send(None, project_id=project.id)
            wake_workers()


def record(project: Project, actor: str, verb: Verb, detail: str) -> None:
    """For a change that no analysis reads. Call it in the change's transaction."""
    Decision.objects.create(project=project, actor=actor, verb=verb, detail=detail)


def listed(changes: Mapping[str, Any]) -> str:
    """New values, as a Decision's details."""
    return ", ".join(
        f"{field.replace('_', ' ')}: {'none' if value in ('', None) else value}" for field, value in changes.items()
    )
