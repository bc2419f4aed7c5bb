"""The link from a quarantine entry to a ticket that Lanewatch opened."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, Q, QuerySet

from advice.models import Exclusion, Quarantine
from analytics.conclusions import How
from results.models import Decision, Project
from results.projects.record import AUTOMATIC, Verb, listed
from results.sql import project_lock


def entries_behind(project: Project, problem_ids: Collection[int]) -> QuerySet[Quarantine]:
    """Those in force that keep a test of these problems in quarantine."""
    held = Exclusion.objects.current().filter(problem__in=problem_ids, how=How.QUARANTINED, test=OuterRef("test"))
    on_its_lane = Exists(held.filter(lane=OuterRef("lane")))
    return project.quarantines.current().filter(on_its_lane | Q(Exists(held), lane=None))


def problems_behind(entry: Quarantine) -> list[int]:
    """There are none until a lane that has the test has been analysed with the entry."""
    held = Exclusion.objects.current().filter(test=entry.test_id, how=How.QUARANTINED, problem__isnull=False)
    return list((held.filter(lane=entry.lane_id) if entry.lane_id else held).values_list("problem", flat=True))


def link_to_ticket(project: Project, entries: QuerySet[Quarantine], url: str) -> list[int]:
    """Returns the ids of those that were changed. No analysis reads the link, so no lane becomes stale."""
    with project_lock(project.id):
        found = list(entries.values_list("id", "lane", "test"))
        ids = [entry_id for entry_id, _, _ in found]
        Quarantine.objects.filter(id__in=ids).update(ticket=url)
        change = {"actor": AUTOMATIC, "verb": Verb.CHANGED_QUARANTINE, "detail": listed({"ticket": url})}
        Decision.objects.bulk_create(
            Decision(project=project, lane_id=lane_id, test_id=test_id, **change) for _, lane_id, test_id in found
        )
    return ids
