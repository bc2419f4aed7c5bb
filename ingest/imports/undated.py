"""Places imported runs of which no date is known. They keep their order, and must not pass for a lane's newest."""

from datetime import datetime, timedelta

from django.db.models import Min
from django.utils import timezone

from results.models import Project

ROOM = timedelta(days=7)  # before the lane's oldest run that has a date
STEP = timedelta(minutes=1)


class UndatedPlaces:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._last: dict[str, datetime] = {}  # by lane

    def next_on(self, lane: str) -> datetime:
        self._last[lane] = (self._last.get(lane) or self._last_stored(lane)) + STEP
        return self._last[lane]

    def _last_stored(self, lane: str) -> datetime:
        """It goes by uploads, since the last parcel's may not have been read yet."""
        dated = self._project.runs.filter(lane__name=lane).exclude(facts__has_key="undated")
        oldest: datetime = dated.aggregate(oldest=Min("started"))["oldest"] or timezone.now()
        imported = self._project.uploads.filter(lane=lane, of_import__isnull=False, of_import__deleted_at=None)
        last = imported.filter(stored_parameters__facts__has_key="undated").order_by("-id").first()
        started = last.parameters.started if last else None
        return started if started and started < oldest else oldest - ROOM
