from collections.abc import Callable, Iterator
from contextlib import contextmanager

from results.bell import ring
from results.lanes import mark_stale
from results.models import Decision, Lane, Project
from results.storage.sql import writing

Note = Callable[[int | None, str, str], None]  # test id, verb, detail


@contextmanager
def deciding(project: Project, lane: Lane | None, actor: str) -> Iterator[Note]:
    """A transaction for a person's change. What is noted goes on record, and the lane (or all) is analysed again."""
    decisions: list[Decision] = []

    def note(test_id: int | None, verb: str, detail: str) -> None:
        decisions.append(Decision(project=project, lane=lane, test_id=test_id, actor=actor, verb=verb, detail=detail))

    with writing(project.id):
        yield note
        if decisions:
            Decision.objects.bulk_create(decisions)
            mark_stale(project.lanes.filter(id=lane.id) if lane else project.lanes.all())
            ring()
