"""Turns any number of stored rows into a short list."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils.text import Truncator

from accounts.mail import link, one_line
from advice.events.telling import shortened
from advice.items import Member
from analytics.wording import some_of
from results.identity.labels import label, parameters_of
from results.owners.reading import everyone_in, owners_of

MOST_ITEMS = 5
TEXT_LENGTH = 360


@dataclass(frozen=True)
class Item:
    name: str
    url: str
    lane: str
    text: str
    alike: int = 0  # further tests that it stands for
    owners: str = ""


@dataclass(frozen=True)
class Listing:
    title: str
    url: str
    total: int
    items: Sequence[Item]
    left_out: int = 0


class _Row(NamedTuple):
    id: int
    test_id: int
    lane: str


def make_item(name: str, url: str, lane: str, text: str, alike: int = 0, owners: str = "") -> Item:
    return Item(shortened(one_line(name)), url, lane, Truncator(one_line(text)).chars(TEXT_LENGTH), alike, owners)


def list_tests(
    slug: str,
    title: str,
    url: str,
    rows: QuerySet[Any],
    describe: Callable[[Any], str],
    alike_in: Sequence[str] = ("test",),
    most: int = MOST_ITEMS,
) -> Listing:
    """`rows` are in order. Of those that agree in the `alike_in` fields, the first stands for all."""
    groups = defaultdict(list)
    for pk, test_id, lane, *alike in rows.values_list("id", "test_id", "lane__name", *alike_in):
        groups[tuple(alike)].append(_Row(pk, test_id, lane or "every lane"))
    return list_groups(slug, title, url, rows, list(groups.values()), describe, most)


def list_groups(
    slug: str,
    title: str,
    url: str,
    rows: QuerySet[Any],
    groups: Sequence[Sequence[_Row | Member]],
    describe: Callable[[Any], str],
    most: int = MOST_ITEMS,
) -> Listing:
    """A line for each of the first groups. A test counts once, on however many lanes."""
    firsts = {row.id: row for row in rows.filter(id__in=[group[0].id for group in groups[:most]])}
    shown = [group for group in groups[:most] if group[0].id in firsts]  # a refresh may have come in between
    parameters = parameters_of(row.test_id for row in firsts.values())
    owners = owners_of(row.test_id for group in shown for row in group)
    items = []
    for group in shown:
        first, lanes = firsts[group[0].id], list(dict.fromkeys(row.lane for row in group))
        name, page = label(first.name, parameters[first.test_id]), link("test", slug, first.test_id)
        everyone = everyone_in(owners[row.test_id] for row in group)
        whose = some_of(everyone) if everyone else ""
        items.append(make_item(name, page, some_of(lanes), describe(first), _tests_in([group]) - 1, whose))
    total = _tests_in(groups)
    return Listing(title, url, total, items, left_out=total - _tests_in(shown))


def _tests_in(groups: Sequence[Sequence[_Row | Member]]) -> int:
    return len({row.test_id for group in groups for row in group})
