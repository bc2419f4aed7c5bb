"""Events, as a list to read or as a feed to follow."""

from functools import cached_property
from typing import Any

from django.db.models import BooleanField, F, Func, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import GreaterThan
from django_filters import rest_framework as filters
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import remove_query_param, replace_query_param
from rest_framework.views import APIView

from advice.models import Event, EventKind
from api.access import ProjectView
from api.fields import all_being_sent
from api.filters import PART_OF_A_TEST, MomentFilter, OwnerFilter, WholeNumberFilter
from api.pagination import Pages
from results.identity.searching import tests_matching
from results.models import Name, Project, Test
from results.owners.reading import is_owned_by, owners_of_each
from results.projects.lanes import lane_slug

LARGEST_TEST_ID = 2**31 - 1


def events_of(project: Project) -> QuerySet[Event]:
    """The newest first."""
    return project.events.order_by("-at", "-id")


class EventFilter(OwnerFilter):
    kind = filters.MultipleChoiceFilter(choices=EventKind.choices, distinct=False)
    lane = filters.CharFilter(method="on_lane")
    q = filters.CharFilter(method="searched", label=PART_OF_A_TEST)
    test_id = WholeNumberFilter(method="of_test", min_value=0, max_value=LARGEST_TEST_ID)
    problem = WholeNumberFilter("problem_id")
    run_id = WholeNumberFilter()
    quiet = filters.BooleanFilter()
    before = MomentFilter("at", "lt")
    after = MomentFilter("at", "gte")
    cursor = WholeNumberFilter(
        method="from_cursor",
        min_value=0,
        label="Those written or widened since an answer gave this `cursor`, the oldest first. Start with 0.",
    )

    def on_lane(self, queryset: QuerySet[Event], _: str, name: str) -> QuerySet[Event]:
        return queryset.filter(lanes__contains=[lane_slug(name)])

    def searched(self, queryset: QuerySet[Event], _: str, text: str) -> QuerySet[Event]:
        names = Name.objects.filter(project=self._project)
        return queryset.filter(_about_any(tests_matching(self._project.tests.all(), names, text, self._readable())))

    def of_test(self, queryset: QuerySet[Event], _: str, test_id: int) -> QuerySet[Event]:
        return queryset.filter(test_ids__contains=[test_id])

    def from_cursor(self, queryset: QuerySet[Event], _: str, cursor: int) -> QuerySet[Event]:
        return queryset.filter(sequence__gt=cursor).order_by("sequence")

    def belongs_to(self, owner: str) -> Q:
        return _about_any(self._project.tests.filter(is_owned_by(self._project.id, owner, test="")))


def _about_any(tests: QuerySet[Test]) -> Q:
    """It looks each event's few tests up by their ids.

    It counts them, since PostgreSQL would turn EXISTS into a join that compares every event with all these tests.
    """
    is_of_the_event = Func(
        F("id"), OuterRef("test_ids"), template="%(expressions)s)", arg_joiner=" = ANY(", output_field=BooleanField()
    )
    count = tests.filter(is_of_the_event).order_by().values(count=Func("id", function="count"))
    return Q(GreaterThan(Subquery(count), 0))


class EventSerializer(serializers.ModelSerializer[Event]):
    url = serializers.CharField(source="link")
    owners = serializers.SerializerMethodField()
    run_id = serializers.IntegerField(allow_null=True)

    class Meta:
        ref_name = "ProjectEvent"  # a scan has events too
        model = Event
        fields = [
            *("id", "sequence", "kind", "at", "written_at", "quiet", "title", "details", "url"),
            *("lanes", "test_ids", "owners", "problem", "last_good_commit", "first_bad_commit"),
            *("ongoing", "ends", "run_id", "state"),
        ]

    def get_owners(self, event: Event) -> list[str]:
        """Of any of its tests."""
        return self._owners[event.id]

    @cached_property
    def _owners(self) -> dict[int, list[str]]:
        events = all_being_sent(self)
        return dict(zip((one.id for one in events), owners_of_each([one.test_ids for one in events]), strict=True))


class Feed(Pages):
    """With `cursor`, each page goes on from its last event. An offset would skip one whenever another is widened."""

    cursor: int | None = None

    def paginate_queryset(self, queryset: Any, request: Request, view: APIView | None = None) -> list[Any]:
        events = super().paginate_queryset(queryset, request, view)
        if given := request.query_params.get("cursor", "").strip():
            self.cursor = events[-1].sequence if events else EventFilter.base_filters["cursor"].field.clean(given)
        return events

    def get_next_link(self) -> str | None:
        link = super().get_next_link()
        if link and self.cursor is not None:
            return replace_query_param(remove_query_param(link, self.offset_query_param), "cursor", self.cursor)
        return link

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link(), "cursor": self.cursor})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        page = super().get_paginated_response_schema(schema)
        page["properties"]["cursor"] = {"type": "integer", "nullable": True}
        return page


class Events(ProjectView, ListAPIView[Event]):
    """What changed, the newest first. To follow it and miss nothing, send back the `cursor` of each answer."""

    serializer_class = EventSerializer
    filterset_class = EventFilter
    pagination_class = Feed

    def rows(self) -> QuerySet[Event]:
        return events_of(self.project)


class OneEvent(ProjectView, RetrieveAPIView[Event]):
    """One event, as it stands now."""

    serializer_class = EventSerializer

    def rows(self) -> QuerySet[Event]:
        return events_of(self.project)
