"""A person's word that a change fixes a test."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.generics import DestroyAPIView, ListAPIView, get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from advice.models import FixClaim
from advice.proofs.claims import ClaimError, claim_fix, withdraw_claim
from api.access import TriageView
from api.fields import OwnedSerializer
from api.filters import OwnerFilter
from results.identity.lookup import the_test_named
from results.models import Test


class NewClaimSerializer(serializers.Serializer[Any]):
    test = serializers.CharField(required=False, trim_whitespace=False)
    test_id = serializers.IntegerField(required=False, help_text="Instead of `test`, for a name that two tests share.")
    pr = serializers.CharField(max_length=200, default="", allow_blank=True, help_text="The pull request's number.")
    branch = serializers.CharField(max_length=200, default="", allow_blank=True, help_text="Instead of `pr`.")


class ClaimSerializer(OwnedSerializer):
    test = serializers.CharField(source="test.name")
    test_id = serializers.IntegerField()

    class Meta:
        model = FixClaim
        exclude = ["project"]


class ClaimView(TriageView):
    """Changes whose jobs must prove that they fix a test, as with a Fixes-Test trailer. DELETE withdraws one."""

    serializer_class = ClaimSerializer

    def rows(self) -> QuerySet[FixClaim]:
        return self.project.fix_claims.select_related("test").order_by("-id")


class Claims(ClaimView, ListAPIView[FixClaim]):
    filterset_class = OwnerFilter

    @extend_schema(request=NewClaimSerializer, responses={201: ClaimSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """Say that a pull request or a branch fixes a quarantined or flaky test."""
        given = self.validated(NewClaimSerializer)
        test, pr = self._test(given.get("test"), given.get("test_id")), given["pr"].removeprefix("#")
        try:
            claim = claim_fix(self.project, test, self.actor, pr=pr, branch=given["branch"])
        except ClaimError as error:
            raise serializers.ValidationError(str(error)) from error
        return Response(ClaimSerializer(claim).data, 201)

    def _test(self, name: str | None, test_id: int | None) -> Test:
        if test_id is not None:
            return get_object_or_404(self.project.tests.all(), id=test_id)
        if name is None:
            raise serializers.ValidationError("Give `test` or `test_id`.")
        if test := the_test_named(self.project, name):
            return test
        raise NotFound(f"No report has had a test named {name}.")


class OneClaim(ClaimView, DestroyAPIView[FixClaim]):
    def perform_destroy(self, instance: FixClaim) -> None:
        withdraw_claim(instance, self.actor)
