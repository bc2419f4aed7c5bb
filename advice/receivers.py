"""Keeps decisions and findings true when the results under them change."""

from collections.abc import Collection, Mapping
from typing import Any, cast

from django.db.models import OuterRef, QuerySet
from django.db.models.signals import post_delete, pre_delete
from django.dispatch import receiver

from advice.events.forgetting import follow_joined_tests, forget_lane
from advice.models import (
    Finding,
    FixClaim,
    Forecast,
    Problem,
    ProofTask,
    Quarantine,
    RaisedLimit,
    Reply,
    Separation,
    Snapshot,
)
from advice.problems import forget_unfounded
from advice.quarantine.owners import follow_owners
from analytics.conclusions import ForecastState, Kind
from results.identity.name_lists import tests_run_on
from results.models import Lane, Run, Test
from results.projects.lanes import mark_stale
from results.signals import owners_changed, results_deleted, tests_joined, tests_renamed, tests_split

RUNS_SEARCHED = 200


def _following_their_test() -> list[QuerySet[Any]]:
    """Decisions, and open findings, which carry the problems that replies hang on."""
    choices = (Quarantine, RaisedLimit, Reply, Separation)
    return [*(model.objects.all() for model in choices), Finding.objects.filter(closed_at=None)]


@receiver(tests_split)
def hand_over_decisions(split_off: Mapping[int, set[int]], **_: Any) -> None:
    """A decision on one lane was about the test of that name which the lane ran, so it follows that one."""
    for stored in _following_their_test():
        for decided in stored.filter(test__in=split_off).exclude(lane=None):
            candidates = {decided.test_id, *split_off[decided.test_id]}
            ran = tests_run_on(cast(Lane, decided.lane), candidates, RUNS_SEARCHED)
            if not ran or decided.test_id in ran:
                continue
            if not stored.filter(lane=decided.lane, test__in=ran).exists():
                stored.filter(id=decided.id).update(test=min(ran))


@receiver(tests_joined)
def join_decisions(kept: Mapping[int, int], **_: Any) -> None:
    """Where both tests have a decision on one lane, the kept one's stands. The other goes with its test."""
    lanes = Lane.objects.filter(project__tests__in=kept)
    Snapshot.objects.filter(lane__in=lanes).delete()  # they name tests that are about to go
    mark_stale(lanes)  # a lane without a snapshot is told nothing by the others
    for model in (Forecast, FixClaim):
        for test_id in set(model.objects.filter(test__in=kept).values_list("test", flat=True)):
            model.objects.filter(test=test_id).update(test=kept[test_id])
    for task in ProofTask.objects.filter(test__in=kept):
        if not ProofTask.objects.filter(run=task.run_id, test=kept[task.test_id]).exists():
            ProofTask.objects.filter(id=task.id).update(test=kept[task.test_id])
    for stored in _following_their_test():
        for decided in stored.filter(test__in=kept):
            rivals = stored.filter(lane=decided.lane, test=kept[decided.test_id])
            if isinstance(decided, Quarantine):
                rivals = rivals.filter(id__in=Quarantine.objects.current())
            if isinstance(decided, Reply):
                rivals = rivals.filter(action=decided.action)
            if isinstance(decided, Separation):
                rivals = rivals.filter(lock=decided.lock)
            if isinstance(decided, Finding):
                rivals = rivals.filter(kind=decided.kind)
            if not rivals.exists():
                stored.filter(id=decided.id).update(test=kept[decided.test_id])


@receiver(tests_joined)
def join_events(kept: Mapping[int, int], **_: Any) -> None:
    follow_joined_tests(kept)


@receiver(pre_delete, sender=Lane)
def drop_events_of_lane(instance: Lane, **_: Any) -> None:
    forget_lane(instance)


@receiver(post_delete, sender=Lane)
def drop_problems_of_lane(instance: Lane, **_: Any) -> None:
    still_open = Problem.objects.filter(project=instance.project_id, closed_at=None)
    forget_unfounded(list(still_open.values_list("id", flat=True)))


@receiver(tests_renamed)
def rename_entries(test_ids: Collection[int], **_: Any) -> None:
    names = Test.objects.filter(id=OuterRef("test")).values("name")
    Quarantine.objects.current().filter(test__in=test_ids).update(name=names)


@receiver(owners_changed)
def hand_over_entries(project_id: int, **_: Any) -> None:
    follow_owners(Quarantine.objects.current().filter(project=project_id).only("test", "owner", "owner_of_test"))


@receiver(results_deleted)
def doubt_findings(run: Run, failing: Collection[int], **_: Any) -> None:
    """What was found after the deleted results may rest on them, and then it never held.

    The next analysis either finds an open finding again or deletes it. A closed one cannot be judged again,
    so it goes if the deleted failures were among its evidence.
    """
    Snapshot.objects.filter(lane=run.lane).delete()  # it may name tests that only those results had
    later = run.lane.findings.filter(opened_at__gte=run.started)
    later.filter(closed_at=None).update(doubted=True)
    resting_on_it = later.filter(closed_at__isnull=False, test__in=failing, since__lte=max(run.at, run.started))
    unfounded = resting_on_it if run.tracked else resting_on_it.filter(kind=Kind.FLAKY)
    problems = set(unfounded.values_list("problem", flat=True))
    unfounded.delete()
    forget_unfounded(problems)


@receiver(results_deleted)
def doubt_track_record(run: Run, **_: Any) -> None:
    """The next analysis judges and counts again, if its window reaches that far back."""
    judged_by_it = run.lane.forecasts.filter(given_at__lt=run.started, settled_at__gte=run.started)
    judged_by_it.update(state=ForecastState.OPEN, settled_at=None)
    run.lane.savings.filter(run_id=run.id).delete()
