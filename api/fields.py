"""Fields and serializers that several endpoints share."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django.utils import timezone
from rest_framework import serializers

from results.identity.labels import names_on_lanes, parameters_of
from results.models import Test
from results.owners.reading import owners_of
from results.projects.lanes import lane_slug

LONGEST_LIMIT_SECONDS = 10**8
MOST_AHEAD = timedelta(days=1)


class LaneNameField(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        if slug := lane_slug(super().to_internal_value(data)):
            return slug
        raise serializers.ValidationError("A lane's name needs a letter or a digit.")


class SecondsField(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        if 0 <= (seconds := super().to_internal_value(data)) <= LONGEST_LIMIT_SECONDS:
            return seconds
        raise serializers.ValidationError("Give a number of seconds.")


class MomentField(serializers.DateTimeField):
    def to_internal_value(self, value: Any) -> datetime:
        # A "+" that was not escaped in the URL arrives as a space.
        moment = super().to_internal_value(re.sub(r"(?<=:\d\d) (?=\d\d:?\d\d$)", "+", str(value)))
        if moment > timezone.now() + MOST_AHEAD:
            raise serializers.ValidationError("It is more than a day ahead. Check the machine's clock.")
        if moment.year < 1971:
            raise serializers.ValidationError("It is too long ago to be a real date.")
        return moment


def all_being_sent(serializer: serializers.Serializer[Any]) -> list[Any]:
    """The whole page that a serializer is working through, so that one look-up can serve all of it."""
    return list(serializer.parent.instance or ()) if serializer.parent else [serializer.instance]


class OwnerQuery(serializers.Serializer[Any]):
    owner = serializers.CharField(required=False, allow_blank=True, help_text="Such as @org/team, or none.")


def owners_field() -> serializers.ListField:
    """For items that `with_owners` completes."""
    return serializers.ListField(child=serializers.CharField(), help_text="Spelled as in CODEOWNERS.")


def with_owners(items: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each has a `test_id`."""
    items = list(items)
    owners = owners_of(item["test_id"] for item in items)
    return [item | {"owners": owners[item["test_id"]]} for item in items]


class TestSerializer(serializers.ModelSerializer[Test]):
    test_id = serializers.IntegerField(source="id")
    test = serializers.CharField(source="name")
    labels = serializers.ListField(source="label_list", child=serializers.CharField())
    owners = serializers.SerializerMethodField()

    class Meta:
        model = Test
        fields = ["test_id", "test", "family", "parameter", "origin", "file", "line", "labels", "owners"]

    def get_owners(self, test: Test) -> list[str]:
        """Spelled as in CODEOWNERS."""
        return self._owners[test.id]

    @cached_property
    def _owners(self) -> dict[int, list[str]]:
        return owners_of(test.id for test in all_being_sent(self))


class OwnedSerializer(serializers.ModelSerializer[Any]):
    """A row with a `test_id`, and that test's owners."""

    owners = serializers.SerializerMethodField()

    def get_field_names(self, declared_fields: Any, info: Any) -> list[str]:
        return list(dict.fromkeys([*super().get_field_names(declared_fields, info), "owners"]))

    def get_owners(self, row: Any) -> list[str]:
        """The test's, spelled as in CODEOWNERS."""
        return self._owners[row.test_id]

    @cached_property
    def _owners(self) -> dict[int, list[str]]:
        return owners_of(row.test_id for row in all_being_sent(self) if row.test_id)


class OnLaneSerializer(OwnedSerializer):
    """A row about a test on a lane. `test` is the name that it has there, and `parameter` its type or value."""

    lane = serializers.CharField(source="lane.name", read_only=True, allow_null=True)
    test: serializers.Field[Any, Any, Any, Any] = serializers.SerializerMethodField()
    test_id = serializers.IntegerField(read_only=True, allow_null=True)
    parameter = serializers.SerializerMethodField()

    def get_field_names(self, declared_fields: Any, info: Any) -> list[str]:
        return list(dict.fromkeys([*super().get_field_names(declared_fields, info), "parameter"]))

    def get_test(self, row: Any) -> str | None:
        """The test's name on the lane. Null for a row that is about no one test."""
        return row.name if hasattr(row, "name") else self._names[row.id]

    def get_parameter(self, row: Any) -> str:
        """The test's type or value, or empty."""
        return self._parameters[row.test_id]

    @cached_property
    def _names(self) -> dict[int, str | None]:
        rows = all_being_sent(self)
        return dict(zip((row.id for row in rows), names_on_lanes(rows), strict=True))

    @cached_property
    def _parameters(self) -> dict[int, str]:
        return parameters_of(row.test_id for row in all_being_sent(self) if row.test_id)
