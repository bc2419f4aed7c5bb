"""Owners: who they are, the rules by label and name, and the choice for one test."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import DestroyAPIView, ListAPIView, get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from api.access import ProjectView, TriageView
from results.models import OwnerRule, Test
from results.owners.explaining import explanation_of
from results.owners.reading import teams_of
from results.owners.rules import add_rule, checked_owners, choose_owners, remove_rule, rules_of


class OwnersField(serializers.ListField):
    child = serializers.CharField()

    def to_internal_value(self, data: Any) -> list[str]:
        return checked_owners(super().to_internal_value(data))


class TeamSerializer(serializers.Serializer[Any]):
    owner = serializers.CharField(source="name")
    tests = serializers.IntegerField()


class Owners(ProjectView):
    serializer_class = TeamSerializer
    filter_backends = ()

    @extend_schema(responses=TeamSerializer(many=True))
    def get(self, request: Request, **_: str) -> Response:
        """Everyone who owns a test, by name."""
        teams: Any = teams_of(self.project.id, with_addresses=not self.visitor)
        return self.get_paginated_response(TeamSerializer(self.paginate_queryset(teams), many=True).data)


class OwnerRuleSerializer(serializers.ModelSerializer[OwnerRule]):
    by = serializers.ChoiceField([OwnerRule.By.LABEL.value, OwnerRule.By.NAME.value])
    pattern = serializers.CharField(max_length=500, help_text="`*` is any text, and `?` any character.")
    owners = OwnersField(help_text="Empty for nobody.")

    class Meta:
        model = OwnerRule
        fields = ["id", "by", "pattern", "owners", "created_by", "created_at"]
        read_only_fields = ["created_by", "created_at"]


class RuleView(ProjectView):
    serializer_class = OwnerRuleSerializer

    def rows(self) -> QuerySet[OwnerRule]:
        return rules_of(self.project)


class OwnerRules(RuleView, ListAPIView[OwnerRule]):
    """They outrank CODEOWNERS. Of two that match a test, the later wins."""

    @extend_schema(responses={201: OwnerRuleSerializer})
    def post(self, request: Request, **_: str) -> Response:
        try:
            rule = add_rule(self.project, actor=self.actor, **self.validated(OwnerRuleSerializer))
        except ValidationError as error:
            raise serializers.ValidationError(error.messages) from error
        return Response(OwnerRuleSerializer(rule).data, 201)


class OneOwnerRule(RuleView, DestroyAPIView[OwnerRule]):
    def perform_destroy(self, instance: OwnerRule) -> None:
        remove_rule(instance, self.actor)


class OwnersOfTestSerializer(serializers.Serializer[Any]):
    owners = OwnersField(help_text="Empty for nobody.")
    why = serializers.CharField(read_only=True)


class OwnersOfTest(TriageView):
    serializer_class = OwnersOfTestSerializer

    def get(self, request: Request, pk: int, **_: str) -> Response:
        """A test's owners, and why it has them."""
        return Response(OwnersOfTestSerializer(explanation_of(self._test(pk))).data)

    def put(self, request: Request, pk: int, **_: str) -> Response:
        """Choose them. That outranks the rules and CODEOWNERS."""
        choose_owners(self._test(pk), self.validated(OwnersOfTestSerializer)["owners"], self.actor)
        return self.get(request, pk)

    def delete(self, request: Request, pk: int, **_: str) -> Response:
        """Withdraw the choice."""
        choose_owners(self._test(pk), None, self.actor)
        return Response(status=204)

    def _test(self, pk: int) -> Test:
        return get_object_or_404(self.project.tests.all(), pk=pk)
