"""The stored owners of tests, for many at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from django.db.models import Q, Sum

from results.arrays import sql_array
from results.models import Ownership, Test
from results.sql import rows

NOBODY = "none"  # stands for "no owner" wherever one is asked for. A real owner's name has an @.


class Team(NamedTuple):
    """An owner, which may also be one person."""

    name: str
    tests: int


def owners_of(test_ids: Iterable[int]) -> defaultdict[int, list[str]]:
    """Each test's owners, spelled as in CODEOWNERS or the rule, in one query. A test without any gives []."""
    query = (
        "SELECT t.id, o.owners FROM results_test t JOIN results_ownership o ON o.id = t.ownership_id"
        " WHERE t.id = ANY(%s::int[]) AND o.owners <> '{}'"
    )
    wanted = set(test_ids)
    return defaultdict(list, rows(query, sql_array(wanted)) if wanted else [])


def owners_among(test_ids: Iterable[int]) -> list[str]:
    """Everyone who owns any of these tests, those with the most of them first."""
    return owners_of_each([list(test_ids)])[0]


def owners_of_each(groups: Sequence[Collection[int]]) -> list[list[str]]:
    """The same for several groups of tests, in one query."""
    owners = owners_of(test_id for group in groups for test_id in group)
    return [everyone_in(owners[test_id] for test_id in sorted(set(group))) for group in groups]


def everyone_in(lists: Iterable[Iterable[str]]) -> list[str]:
    """Each owner once, as first spelled. Those that more of the lists name come first."""
    spellings = defaultdict(list)
    for owners in lists:
        for owner in owners:
            spellings[owner.lower()].append(owner)
    return [first for first, *_ in sorted(spellings.values(), key=len, reverse=True)]


def is_owned_by(project_id: int, owner: str, test: str = "test") -> Q:
    """Matches the rows whose test has this owner, in any case, or has none if it is NOBODY.

    `test` is the rows' field for their test, or "" if they are tests.
    """
    field = f"{test}__ownership" if test else "ownership"
    ownerships = Ownership.objects.filter(project=project_id)
    if owner.lower() == NOBODY:
        return Q((field, None)) | Q((f"{field}__in", ownerships.filter(handles=[]).values("id")))
    return Q((f"{field}__in", ownerships.filter(handles__contains=[owner.lower()]).values("id")))


def teams_of(project_id: int, *, with_addresses: bool = True) -> list[Team]:
    """Those that own any test, by name."""
    query = (
        "SELECT min(owner), sum(tests) FROM results_ownership, unnest(owners, handles) u(owner, handle)"
        " WHERE project_id = %s GROUP BY handle ORDER BY handle"
    )
    return [Team(name, tests) for name, tests in rows(query, project_id) if with_addresses or not is_address(name)]


def is_address(owner: str) -> bool:
    """Visitors may not see those, nor check a guess at one."""
    return "@" in owner.lstrip("@")


def tests_without_owner(project_id: int) -> int:
    """Before any test has an owner, none has been counted."""
    if not has_owners(project_id):
        return Test.objects.filter(project=project_id).count()
    return Ownership.objects.filter(project=project_id, handles=[]).aggregate(all=Sum("tests"))["all"] or 0


def has_owners(project_id: int) -> bool:
    return Ownership.objects.filter(project=project_id).exclude(handles=[]).exists()
