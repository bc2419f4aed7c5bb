"""What changed in a project since a given time, read from the tests that joined and left its events."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, Exists, OuterRef, QuerySet

from advice.events.telling import details_of_end
from advice.models import Affected
from advice.queries import exclusions_of, findings_of
from analytics.conclusions import How, Kind
from notify.weekly.audience import Audience
from notify.weekly.listing import Listing, list_tests

MOST_CHANGES = 3
FAILING = (Kind.BROKEN, Kind.FLAKY, Kind.COLLISION)
SLOW = (Kind.TIMEOUT, Kind.HANG)


@dataclass(frozen=True)
class Figure:
    """One of the numbers at the top of the email."""

    label: str
    url: str
    now: int
    new: int
    gone: int


@dataclass(frozen=True)
class Changes:
    figures: list[Figure]
    listings: list[Listing]


def changes_since(audience: Audience, start: datetime) -> Changes:
    rows = Affected.objects.filter(audience.tests, lane__project=audience.project, lane__retired=False)
    rows = rows.select_related("event")
    new = rows.filter(left_at=None, joined_at__gt=start).order_by("condition", "-event__at", "id")
    cleared = _cleared(rows, start).order_by("-left_at", "id")
    return Changes(_figures(audience, new, cleared), _listings(audience, new, cleared))


def _cleared(rows: QuerySet[Affected], start: datetime) -> QuerySet[Affected]:
    """Once each. A test whose trouble took another form has not got better."""
    of_the_test = Affected.objects.filter(lane=OuterRef("lane"), test=OuterRef("test"))
    well = rows.filter(outcome=Affected.Outcome.WELL, left_at__gt=start)

    def last_of(conditions: list[str], still_has: list[str]) -> QuerySet[Affected]:
        later = of_the_test.filter(condition__in=conditions, id__gt=OuterRef("id"))
        lasting = of_the_test.filter(condition__in=still_has, left_at=None)
        return well.filter(~Exists(later), ~Exists(lasting), condition__in=conditions)

    return last_of([*Kind], still_has=[*Kind, *How]) | last_of([*How], still_has=[*How])


def _figures(audience: Audience, new: QuerySet[Affected], cleared: QuerySet[Affected]) -> list[Figure]:
    exclusions = exclusions_of(audience.project).filter(audience.tests, intended=False, until=None)
    now = _tally(findings_of(audience.project).filter(audience.tests), "kind") + _tally(exclusions, "how")
    began, ended = _tally(new, "condition"), _tally(cleared, "condition")

    def figure(label: str, url: str, *conditions: str) -> Figure:
        return Figure(label, url, *(sum(tally[one] for one in conditions) for tally in (now, began, ended)))

    return [
        figure("Broken", audience.list_url("flaky", kind=Kind.BROKEN), Kind.BROKEN),
        figure("Flaky", audience.list_url("flaky", kind=Kind.FLAKY), Kind.FLAKY),
        figure("Slow or hung", audience.list_url("timeouts"), *SLOW),
        figure("Excluded", audience.list_url("exclusions"), *How),
    ]


def _tally(rows: QuerySet[Any], field: str) -> Counter[str]:
    return Counter(dict(rows.order_by().values_list(field).annotate(Count("id"))))


def _listings(audience: Audience, new: QuerySet[Affected], cleared: QuerySet[Affected]) -> list[Listing]:
    """The tests of one event share a line."""
    slug = audience.project.slug

    def began(title: str, url: str, *conditions: str) -> Listing:
        rows = new.filter(condition__in=conditions)
        return list_tests(slug, title, url, rows, lambda row: row.event.details, ("event",), MOST_CHANGES)

    def ended(title: str, url: str, *conditions: str) -> Listing:
        rows = cleared.filter(condition__in=conditions)
        return list_tests(slug, title, url, rows, details_of_end, ("event",), MOST_CHANGES)

    listings = [
        began("Newly failing", audience.list_url("flaky"), *FAILING),
        began("Newly near a limit or hanging", audience.list_url("timeouts"), *SLOW),
        ended("No longer flagged", audience.list_url("activity"), *Kind),
        began("Newly excluded", audience.list_url("exclusions", sort="-since"), *How),
        ended("Running again", audience.list_url("exclusions", state="ended", sort="-until"), *How),
    ]
    return [listing for listing in listings if listing.total]
