"""Suggested renames, and saying that two names are one test."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import DestroyAPIView, ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from advice import renames
from advice.models import SuggestedRename
from api.access import ProjectView, TriageView
from api.fields import OwnedSerializer
from api.filters import OwnerFilter, SuggestedRenameFilter
from results.models import FormerName

MOST_PAIRS = 5000


class SuggestedRenameSerializer(serializers.ModelSerializer[SuggestedRename]):
    old_test = serializers.CharField(source="old.name")
    old_test_id = serializers.IntegerField(source="old_id")
    new_test = serializers.CharField(source="new.name")
    new_test_id = serializers.IntegerField(source="new_id")

    class Meta:
        model = SuggestedRename
        exclude = ["project", "old", "new", "denied"]


class RenameSerializer(OwnedSerializer):
    test = serializers.CharField(source="test.name")
    test_id = serializers.IntegerField()
    former_name = serializers.CharField(source="name")

    class Meta:
        model = FormerName
        fields = ["id", "test", "test_id", "former_name"]


class PairSerializer(serializers.Serializer[Any]):
    old_test_id = serializers.IntegerField(min_value=1, max_value=2**31 - 1, help_text="The joined test keeps this id.")
    new_test_id = serializers.IntegerField(min_value=1, max_value=2**31 - 1, help_text="It takes this one's name.")


class NewRenamesSerializer(serializers.Serializer[Any]):
    pairs = serializers.ListField(child=PairSerializer(), min_length=1, max_length=MOST_PAIRS)


class SuggestedRenames(ProjectView, ListAPIView[SuggestedRename]):
    """Tests that left the tracked branch as like ones arrived. To agree, send their ids to renames/."""

    serializer_class = SuggestedRenameSerializer
    filterset_class = SuggestedRenameFilter

    def rows(self) -> QuerySet[SuggestedRename]:
        return renames.suggestions_of(self.project)


class OneSuggestedRename(TriageView, DestroyAPIView[SuggestedRename]):
    """DELETE says that they are not the same test."""

    serializer_class = SuggestedRenameSerializer

    def rows(self) -> QuerySet[SuggestedRename]:
        return renames.suggestions_of(self.project)

    def perform_destroy(self, instance: SuggestedRename) -> None:
        renames.deny(self.project, [instance], self.actor)


class RenamesView(TriageView):
    serializer_class = RenameSerializer

    def rows(self) -> QuerySet[FormerName]:
        return FormerName.objects.filter(project=self.project).select_related("test").order_by("-id")


class Renames(RenamesView, ListAPIView[FormerName]):
    filterset_class = OwnerFilter

    @extend_schema(request=NewRenamesSerializer, responses={201: RenameSerializer(many=True)})
    def post(self, request: Request, **_: str) -> Response:
        """Make one test of each pair. If one run had both tests of any pair, none is joined."""
        pairs = [(pair["old_test_id"], pair["new_test_id"]) for pair in self.validated(NewRenamesSerializer)["pairs"]]
        try:
            renames.join(self.project, pairs, self.actor)
        except renames.NotOneTestError as refusal:
            raise serializers.ValidationError(str(refusal)) from refusal
        made = self.rows().filter(test__in=[old for old, _ in pairs])[: len(pairs)]
        return Response(RenameSerializer(made, many=True).data, 201)


class OneRename(RenamesView, DestroyAPIView[FormerName]):
    """DELETE makes two tests of it again. Its decisions stay with the former name."""

    def perform_destroy(self, instance: FormerName) -> None:
        renames.part(instance, self.actor)
