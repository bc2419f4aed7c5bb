"""Filters and orders for lists. Pages and the API share them, so one query string gives the same rows in both."""

from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime
from itertools import compress
from operator import attrgetter
from typing import Any, TypeVar, cast

import numpy as np
from django import forms
from django.db.models import F, Q, QuerySet
from django_filters import rest_framework as filters
from django_filters.constants import EMPTY_VALUES
from numpy.typing import NDArray

from accounts.visitors.redaction import NOT_FOR_SORTING, redacted, shown_as
from advice.models import Quarantine
from advice.models.conclusions import RecommendationQuerySet
from advice.models.quarantine import QuarantineQuerySet
from advice.quarantine.owners import is_entry_of
from analytics.conclusions import Action, How, Kind
from results.arrays import Ids
from results.commits.hashes import is_hash
from results.commits.lookup import find_commit, is_of_commit
from results.identity.lookup import the_test_named
from results.identity.searching import Readable, tests_described, tests_matching
from results.models import Lane, Name, Project, Test
from results.owners.reading import NOBODY, is_address, is_owned_by
from results.projects.lanes import lane_slug

Item = TypeVar("Item")
EARLIEST, LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
PART_OF_A_TEST = "Part of a test's name, of its type or value, or of its family"


class WholeNumberFilter(filters.NumberFilter):
    field_class = forms.IntegerField  # type: ignore[assignment]


class MomentFilter(filters.IsoDateTimeFilter):
    def filter(self, queryset: QuerySet[Any], value: datetime | None) -> QuerySet[Any]:
        """PostgreSQL refuses some offsets that Python accepts."""
        within_range = value and min(max(value, EARLIEST), LATEST)
        return super().filter(queryset, within_range and within_range.astimezone(UTC))


class Sort(filters.OrderingFilter):
    """Unknown values come last either way, and ties keep one order from page to page."""

    parent: filters.FilterSet

    def filter(self, queryset: QuerySet[Any], value: Any) -> QuerySet[Any]:
        fields = [self.get_ordering_value(part) for part in value or () if part not in EMPTY_VALUES]
        if vars(self.parent.request)["visitor"]:
            fields = [field for field in fields if field.lstrip("-") not in NOT_FOR_SORTING]
        order = [F(f[1:]).desc(nulls_last=True) if f.startswith("-") else F(f).asc(nulls_last=True) for f in fields]
        return queryset.order_by(*order, "id") if order else queryset


def _sort(*fields: str) -> Sort:
    return Sort(fields=[("name", "test"), ("lane__name", "lane"), *((field, field) for field in fields)])


def _choice(choices: type[Action | How | Kind]) -> filters.MultipleChoiceFilter:
    return filters.MultipleChoiceFilter(choices=[(one.value, one.value) for one in choices], distinct=False)


class ProjectFilter(filters.FilterSet):
    """`request.project` and `request.visitor` must be set."""

    @property
    def _project(self) -> Project:
        return cast(Project, vars(self.request)["project"])

    def _readable(self) -> Readable | None:
        """A visitor searches texts as they are shown, so that a right guess at a hidden part finds nothing."""

        def still_holding_it(wanted: str, texts: Collection[str]) -> list[str]:
            shown = redacted(self._project, lambda hide: {text: hide(text) for text in texts})
            return [text for text in texts if wanted.lower() in shown[text].lower()]

        return still_holding_it if vars(self.request)["visitor"] else None


class OwnerFilter(ProjectFilter):
    owner = filters.CharFilter(method="owned", label=f"Such as @org/team, or {NOBODY} for tests without an owner")

    def owned(self, queryset: QuerySet[Any], _: str, owner: str) -> QuerySet[Any]:
        if vars(self.request)["visitor"] and is_address(owner):  # a right guess must look like a wrong one
            return queryset.none()
        return queryset.filter(self.belongs_to(owner))

    def belongs_to(self, owner: str) -> Q:
        return is_owned_by(self._project.id, owner)


class SuggestedRenameFilter(OwnerFilter):
    """A test may have moved to another owner's file as it was renamed, so either name counts."""

    def belongs_to(self, owner: str) -> Q:
        return is_owned_by(self._project.id, owner, test="old") | is_owned_by(self._project.id, owner, test="new")


class LaneFilter(ProjectFilter):
    lane = filters.CharFilter(method="on_lane")

    def on_lane(self, queryset: QuerySet[Any], _: str, name: str) -> QuerySet[Any]:
        lane = self._lane(name)
        return queryset.filter(lane=lane) if lane else queryset.none()

    def keep(self, queryset: QuerySet[Any], *_: str) -> QuerySet[Any]:
        """For a filter that `filter_queryset` applies, since it has a default."""
        return queryset

    def _lane(self, name: str) -> Lane | None:
        return self._project.lanes.filter(name=lane_slug(name)).first()


class TestFilter(LaneFilter, OwnerFilter):
    test = filters.CharFilter(method="of_test", label="A test's exact name")
    test_id = WholeNumberFilter()
    family = filters.CharFilter("test__family", label="The typed or parameterised test that the cases belong to")
    q = filters.CharFilter(method="searched", label=PART_OF_A_TEST)

    def searched(self, queryset: QuerySet[Any], _: str, text: str) -> QuerySet[Any]:
        among = queryset.values("test")
        tests, names = Test.objects.filter(id__in=among), Name.objects.filter(test__in=among)
        return queryset.filter(test__in=tests_matching(tests, names, text, self._readable()))

    def of_test(self, queryset: QuerySet[Any], _: str, name: str) -> QuerySet[Any]:
        test = the_test_named(self._project, name, self._lane(self.form.cleaned_data["lane"]))
        return queryset.filter(test=test) if test else queryset.none()


class NamedFilter(TestFilter):
    """For rows that hold the test's name on their lane."""

    def searched(self, queryset: QuerySet[Any], _: str, text: str) -> QuerySet[Any]:
        described = tests_described(Test.objects.filter(id__in=queryset.values("test")), text, self._readable())
        return queryset.filter(Q(name__icontains=text) | Q(test__in=described))


class FindingFilter(NamedFilter):
    kind = _choice(Kind)
    problem = WholeNumberFilter("problem_id")
    sort = _sort("cost", "rate", "red_runs", "minutes_lost", "since", "pressure", "timeout_chance", "crosses_on", "p95")


class ExclusionFilter(NamedFilter):
    """Current ones that are not accepted as intended, unless `state` says otherwise."""

    how = _choice(How)
    problem = WholeNumberFilter("problem_id")
    state = filters.ChoiceFilter(choices=[(s, s) for s in ("current", "intended", "ended", "all")], method="keep")
    runs_nowhere = filters.BooleanFilter()
    sort = _sort("since", "until", "how")

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        state = self.form.cleaned_data.get("state") or "current"
        if state != "all":
            queryset = queryset.filter(until__isnull=state != "ended")
        if state in ("current", "intended"):
            queryset = queryset.filter(intended=state == "intended")
        return super().filter_queryset(queryset)


class RecommendationFilter(NamedFilter):
    action = _choice(Action)
    problem = WholeNumberFilter("problem_id")
    group = filters.CharFilter(method="in_group")
    set_aside = filters.BooleanFilter(method="keep", label="Those snoozed, dismissed or taken in hand, instead")
    sort = _sort("priority", "opened_at", "action")

    def in_group(self, queryset: QuerySet[Any], _: str, group: str) -> QuerySet[Any]:
        """A group may be named after a host. A visitor must name it as it was shown, with the host hidden."""
        if not vars(self.request)["visitor"]:
            return queryset.filter(group=group)
        groups = queryset.order_by().values_list("group", flat=True).distinct()
        return queryset.filter(group__in=shown_as(self._project, group, among=list(groups)))

    def filter_queryset(self, queryset: RecommendationQuerySet) -> QuerySet[Any]:  # type: ignore[override]
        return super().filter_queryset(
            queryset.set_aside() if self.form.cleaned_data.get("set_aside") else queryset.current()
        )


class QuarantineFilter(TestFilter):
    mode = filters.ChoiceFilter(choices=Quarantine.Mode.choices)
    overdue = filters.BooleanFilter(method="past_review")
    released = filters.BooleanFilter(method="keep", label="Past entries instead")
    sort = _sort("created_at", "review_on", "owner")

    def on_lane(self, queryset: QuarantineQuerySet, _: str, name: str) -> QuerySet[Any]:  # type: ignore[override]
        lane = self._lane(name)
        return queryset.covering(lane) if lane else queryset.none()

    def belongs_to(self, owner: str) -> Q:
        """A visitor could check a guess at a host or an address within a person's own words for the owner."""
        is_shown = not vars(self.request)["visitor"] or shown_as(self._project, owner, among=[owner])
        return is_entry_of(self._project.id, owner) if is_shown else Q(id=None)

    def past_review(self, queryset: QuarantineQuerySet, _: str, wanted: bool) -> QuerySet[Any]:
        return queryset.overdue() if wanted else queryset.exclude(id__in=queryset.overdue())

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return super().filter_queryset(queryset.filter(released_at__isnull=not self.form.cleaned_data.get("released")))


class RunFilter(LaneFilter):
    q = filters.CharFilter(method="searched", label="Part of a branch, a pull request's number, or a commit's hash")
    commit = filters.CharFilter(method="of_commit", label="A tested commit or a pull request's head, short or full")
    branch = filters.CharFilter(label="A branch's exact name")
    branches = filters.ChoiceFilter(
        choices=[("all", "all"), ("tracked", "tracked")], method="on_branches", label="Tracked includes trials"
    )
    pr = filters.CharFilter(method="of_pull_request")
    run = filters.CharFilter("key", method="as_shown")
    trial = filters.BooleanFilter()
    outage = filters.BooleanFilter()
    before = MomentFilter("started", "lt")
    after = MomentFilter("started", "gte")

    def searched(self, queryset: QuerySet[Any], _: str, text: str) -> QuerySet[Any]:
        wanted = Q(branch__icontains=text) | self._equals("pr", text.removeprefix("#") or text)
        if is_hash(text):
            wanted |= is_of_commit(find_commit(self._project, text))
        return queryset.filter(wanted)

    def of_commit(self, queryset: QuerySet[Any], _: str, commit: str) -> QuerySet[Any]:
        return queryset.filter(is_of_commit(find_commit(self._project, commit)))

    def on_branches(self, queryset: QuerySet[Any], _: str, which: str) -> QuerySet[Any]:
        if which == "all":
            return queryset
        wanted = Q(trial=True)
        for lane in self._project.lanes.all():
            wanted |= Q(lane=lane) & lane.is_main
        return queryset.filter(wanted)

    def of_pull_request(self, queryset: QuerySet[Any], _: str, number: str) -> QuerySet[Any]:
        return queryset.filter(self._equals("pr", number.removeprefix("#")))

    def as_shown(self, queryset: QuerySet[Any], field: str, text: str) -> QuerySet[Any]:
        return queryset.filter(self._equals(field, text))

    def _equals(self, field: str, text: str) -> Q:
        """A visitor finds nothing by a text with a hidden part, so that a right guess looks like a wrong one."""
        allowed = shown_as(self._project, text, among=[text]) if vars(self.request)["visitor"] else [text]
        return Q((f"{field}__in", allowed))


class SearchFilter(OwnerFilter):
    q = filters.CharFilter(method="searched", label=f"{PART_OF_A_TEST}. Any name that it has had will do.")
    family = filters.CharFilter()

    def searched(self, queryset: QuerySet[Any], _: str, text: str) -> QuerySet[Any]:
        return tests_matching(queryset, Name.objects.filter(project=self._project), text, self._readable())

    def belongs_to(self, owner: str) -> Q:
        return is_owned_by(self._project.id, owner, test="")


def by_owner(request: Any, test_ids: Ids | Sequence[int]) -> NDArray[np.bool_]:
    """For a list that is not made of stored rows: which of its tests the query's `owner` keeps, if it has one."""
    if not (owner := request.GET.get("owner")):
        return np.ones(len(test_ids), bool)
    chosen = SearchFilter({"owner": owner}, Test.objects.filter(project=vars(request)["project"]), request=request)
    return np.isin(test_ids, list(chosen.qs.values_list("id", flat=True)) if chosen.is_valid() else [])


def of_owner(request: Any, items: Sequence[Item], test_id: Callable[[Item], int] = attrgetter("test_id")) -> list[Item]:
    """Likewise, the items that it keeps."""
    return list(compress(items, by_owner(request, list(map(test_id, items)))))
