"""The endpoints that `lanewatch import` calls, with a token that may upload. Deleting an import takes `manage`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO, cast

from django.db.models import QuerySet
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, serializers
from rest_framework.generics import DestroyAPIView, ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Scope
from api.access import ProjectView
from api.errors import sentence
from api.upload_parameters import checked_parameters
from api.uploads import uploading_token
from ingest.importers import parcels
from ingest.imports import known, outcome, progress
from ingest.imports.deleting import delete_import
from ingest.imports.undated import UndatedPlaces
from ingest.models import Import, Upload
from ingest.parameters import UploadParameters
from ingest.staging import stage_all

MOST_WAITING_FILES = 50_000  # of a project's imports. This takes the place of the limit on a token's rate.
MOST_ASKED = 1000
MOST_REFUSALS_LISTED = 1000


class HistoryImportSerializer(serializers.ModelSerializer[Import]):
    source = serializers.SerializerMethodField()  # type: ignore[assignment]
    runs = serializers.IntegerField(read_only=True)
    first_run_at = serializers.DateTimeField(read_only=True, allow_null=True)
    last_run_at = serializers.DateTimeField(read_only=True, allow_null=True)
    waiting = serializers.IntegerField(read_only=True, help_text="Files that have yet to be read.")
    refused_files = serializers.IntegerField(read_only=True)

    class Meta:
        model = Import
        fields = ["id", "source", "began_at", "finished_at", "runs", "first_run_at", "last_run_at"]
        fields += ["waiting", "refused_files"]

    def get_source(self, one: Import) -> str:
        """Empty for a visitor, since it may be a private address."""
        return "" if self.context["view"].visitor else one.source


class ImportOutcomeSerializer(HistoryImportSerializer):
    refused = serializers.SerializerMethodField()
    found = serializers.SerializerMethodField()
    notes = serializers.SerializerMethodField()
    page = serializers.SerializerMethodField()

    class Meta(HistoryImportSerializer.Meta):
        fields = [*HistoryImportSerializer.Meta.fields, "refused", "found", "notes", "page"]

    def get_refused(self, one: Import) -> list[dict[str, Any]]:
        refused = one.uploads.filter(state=Upload.State.REFUSED).order_by("id")
        return [
            {"lane": upload.lane, "run": upload.parameters.run, "filename": upload.filename, "error": upload.error}
            for upload in refused[:MOST_REFUSALS_LISTED]
        ]

    def get_found(self, one: Import) -> dict[str, dict[str, Any]]:
        """The flaky, broken, slow and excluded tests of its lanes: how many, and the first few."""
        return outcome.found_by(one)

    def get_notes(self, one: Import) -> list[str]:
        return outcome.notes_on(one)

    def get_page(self, one: Import) -> str:
        return f"/p/{one.project.slug}/"


class BegunImportSerializer(serializers.Serializer[Any]):
    source = serializers.CharField(help_text="An interrupted import from the same source goes on.")  # type: ignore[assignment]
    id = serializers.IntegerField(read_only=True)
    finished = serializers.ListField(child=serializers.CharField(), read_only=True)


class QuestionSerializer(serializers.Serializer[Any]):
    lane = serializers.CharField()
    run = serializers.CharField(required=False)
    job = serializers.CharField(required=False)
    attempt = serializers.IntegerField(required=False)
    source = serializers.CharField(required=False)  # type: ignore[assignment]
    shard = serializers.RegexField(r"^[0-9]{1,5}/[0-9]{1,5}$", required=False)
    commit = serializers.CharField(required=False)
    started = serializers.DateTimeField(required=False)
    ended = serializers.DateTimeField(required=False)
    digests = serializers.ListField(child=serializers.CharField(), required=False, max_length=parcels.MOST_FILES)
    self_dated = serializers.BooleanField(required=False)
    names = serializers.DictField(child=serializers.CharField(), required=False)


class KnownRunSerializer(serializers.Serializer[Any]):
    known = serializers.ChoiceField(list(known.Known))
    adds_to = serializers.CharField(help_text="The id of the imported run that is a part of it, if any.")


class KnownRunsSerializer(serializers.Serializer[Any]):
    runs = serializers.ListField(child=QuestionSerializer(), max_length=MOST_ASKED, write_only=True)
    answers = KnownRunSerializer(many=True, read_only=True)


class FinishedKeysSerializer(serializers.Serializer[Any]):
    keys = serializers.ListField(child=serializers.CharField(max_length=200), max_length=MOST_ASKED)


class ImportProgressSerializer(serializers.Serializer[Any]):
    waiting = serializers.IntegerField(read_only=True, help_text="Files that have yet to be read.")
    lanes = serializers.IntegerField(read_only=True, help_text="Lanes that have yet to be analysed.")


class ParcelReceiptSerializer(serializers.Serializer[Any]):
    errors = serializers.ListField(child=serializers.CharField(), help_text="For each run; empty if it was taken.")  # type: ignore[assignment]
    waiting = serializers.IntegerField()


class ImportView(ProjectView):
    read_scopes = frozenset({Scope.READ, Scope.UPLOAD})
    write_scopes = frozenset({Scope.UPLOAD})

    def rows(self) -> QuerySet[Import]:
        return progress.imports_of(self.project)


class Imports(ImportView, ListAPIView[Import]):
    serializer_class = HistoryImportSerializer

    def rows(self) -> QuerySet[Import]:
        return outcome.with_totals(super().rows())

    @extend_schema(request=BegunImportSerializer, responses=BegunImportSerializer)
    def post(self, request: Request, **_: str) -> Response:
        source = self.validated(BegunImportSerializer)["source"][-Import.LONGEST_SOURCE :]
        one = progress.begin(self.project, source, uploading_token(request).name)
        return Response({"id": one.id, "source": source, "finished": progress.finished_keys(one)})


class OneImport(ImportView, RetrieveAPIView[Import], DestroyAPIView[Import]):
    """DELETE takes out all that it brought."""

    serializer_class = ImportOutcomeSerializer
    write_scopes = frozenset({Scope.MANAGE})

    def rows(self) -> QuerySet[Import]:
        return outcome.with_totals(super().rows())

    def perform_destroy(self, instance: Import) -> None:
        delete_import(instance, self.actor)


class Progress(ImportView):
    serializer_class = ImportProgressSerializer

    def get(self, request: Request, **_: str) -> Response:
        one = self.get_object()
        waiting = progress.waiting_uploads(self.project.id).filter(of_import=one).count()
        lanes = 0 if waiting else progress.lanes_behind(one).count()
        return Response({"waiting": waiting, "lanes": lanes})


class KnownRuns(ImportView):
    """Which of these runs the project has already."""

    serializer_class = KnownRunsSerializer

    def post(self, request: Request, **_: str) -> Response:
        self.get_object()
        questions = [known.Question(**run) for run in self.validated(KnownRunsSerializer)["runs"]]
        return Response({"answers": [answer._asdict() for answer in known.answers(self.project, questions)]})


class ImportedRuns(ImportView):
    @extend_schema(request={parcels.CONTENT_TYPE: OpenApiTypes.BINARY}, responses=ParcelReceiptSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Several runs with their reports, as ingest/importers/parcels.py packs them."""
        one, token = self.get_object(), uploading_token(request)
        waiting = progress.waiting_uploads(self.project.id)
        if waiting.count() > MOST_WAITING_FILES:
            raise exceptions.Throttled(detail="Too many imported files wait to be read. Check the workers.")
        errors: list[str] = []
        try:
            runs = _runs(cast(BinaryIO, request._request), UndatedPlaces(self.project), errors)
            stage_all(self.project, runs, sender=token.name, of_import=one)
        except parcels.BadParcelError as error:
            raise exceptions.ParseError(str(error)) from error
        return Response({"errors": errors, "waiting": waiting.count()})


def _runs(
    body: BinaryIO, undated: UndatedPlaces, errors: list[str]
) -> Iterator[tuple[UploadParameters, parcels.Files]]:
    """A run with a bad parameter costs only itself."""
    for said, files in parcels.runs_in(body):
        try:
            parameters = checked_parameters(said)
        except exceptions.ValidationError as error:
            errors.append(sentence(error.detail))
            continue
        errors.append("")
        # A local time that was read as UTC may lie ahead, and would pass for newer than live runs.
        started = min(parameters.started or undated.next_on(parameters.lane), timezone.now())
        yield replace(parameters, started=started, wait=False), files


class FinishedKeys(ImportView):
    """Notes what the import has got through, so that it need not be fetched again."""

    serializer_class = FinishedKeysSerializer

    def post(self, request: Request, **_: str) -> Response:
        one, finished = self.get_object(), self.validated(FinishedKeysSerializer)
        progress.note_finished(one, finished["keys"])
        return Response(finished)


class Finish(ImportView):
    """Says that all was sent, so that its lanes are analysed."""

    @extend_schema(request=None, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, **_: str) -> Response:
        progress.finish(self.get_object())
        return Response({})
