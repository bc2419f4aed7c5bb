"""Reads claimed uploads, and stores or refuses them in one transaction."""

import logging
from collections.abc import Sequence

from django.db import transaction

from ingest.claiming import claim, put_back
from ingest.formats import records
from ingest.formats.coverage.reader import CoverageRefusedError, is_named_as_coverage
from ingest.formats.reader import read_report
from ingest.formats.records import RefusedError
from ingest.formats.secrets import without_credentials
from ingest.incoming import incoming_report
from ingest.models import Upload
from ingest.signals import tell_of_refusals
from ingest.staging import staged_content
from results.coverage.lines import Coverage
from results.coverage.storing import NoOwnFilesError, store_coverage
from results.formats import Format
from results.runs.incoming import IncomingReport
from results.runs.storing import Stored, store_reports
from results.sql import Lock, is_passing_trouble, rows, try_lock

MOST_TRIES = 4
NO_OWN_FILES = "all its source files are the system's or a package's. If they are yours, give their folder as `root`"

# A worker holds its uploads' rows while it reads them, so no other takes them however long that lasts.
HOLD_WITH_FIRST_CHUNK = """
    SELECT id, (SELECT data FROM ingest_uploadchunk WHERE upload_id = upload.id ORDER BY upload_id, id LIMIT 1)
    FROM ingest_upload upload WHERE id = ANY(%s) AND state = 'pending' FOR NO KEY UPDATE SKIP LOCKED
"""
# The raw bytes go even if they were refused, since they may hold secrets. The ancestry is long, and has served.
SETTLE = """
    WITH raw_bytes AS (DELETE FROM ingest_uploadchunk WHERE upload_id = ANY(%s::bigint[]))
    UPDATE ingest_upload SET state = new.state, error = new.error, report_id = new.report_id,
        is_coverage = new.is_coverage,
        stored_parameters = stored_parameters - ARRAY['parents', 'ancestors', 'merged_prs']
    FROM unnest(%s::bigint[], %s::text[], %s::text[], %s::bigint[], %s::boolean[])
        AS new(id, state, error, report_id, is_coverage)
    WHERE ingest_upload.id = new.id
"""
logger = logging.getLogger(__name__)


def process_next(*, only_quick: bool = False) -> bool:
    """False when there was nothing to take. With `only_quick` it takes nothing large, and waits for no lock."""
    if not (claimed := claim(only_quick=only_quick)):
        return False
    ids = [upload.id for upload in claimed]
    try:
        with transaction.atomic():
            if only_quick and not try_lock(Lock.WRITE, claimed[0].project_id):
                put_back(claimed)
                return False
            first_chunks = dict(rows(HOLD_WITH_FIRST_CHUNK, ids))
            _process([upload for upload in claimed if upload.id in first_chunks], first_chunks)
    except Exception as error:
        if is_passing_trouble(error):
            Upload.objects.filter(id__in=ids).update(tries=0)  # not the report's fault
            raise
        logger.exception("Upload %s could not be stored", ", ".join(map(str, ids)))
    return True


def _process(uploads: Sequence[Upload], first_chunks: dict[int, memoryview | None]) -> None:
    """`uploads` are of one project."""
    readable: dict[Upload, IncomingReport] = {}
    covering: dict[Upload, tuple[IncomingReport, Coverage]] = {}
    for upload in uploads:
        upload.state = Upload.State.STORED
        try:
            report = _read(upload, first_chunks[upload.id] or b"")
        except RefusedError as refusal:
            upload.state, upload.error = Upload.State.REFUSED, without_credentials(str(refusal))
            upload.is_coverage = isinstance(refusal, CoverageRefusedError) or is_named_as_coverage(upload.filename)
            continue
        upload.is_coverage = report.coverage is not None
        if report.coverage and report.coverage.totals.lines:
            covering[upload] = incoming_report(upload, report), report.coverage
        elif _is_worth_keeping(report):
            readable[upload] = incoming_report(upload, report)
    if readable:
        is_awaited = any(upload.parameters.wait for upload in readable)
        stored = store_reports(uploads[0].project_id, list(readable.values()), merge_now=is_awaited)
        for upload, outcome in zip(readable, stored, strict=True):
            _note(upload, outcome)
    for upload, (incoming, coverage) in covering.items():
        try:
            _note(upload, store_coverage(upload.project_id, incoming, coverage, upload.parameters.root))
        except NoOwnFilesError:
            upload.state, upload.error = Upload.State.REFUSED, NO_OWN_FILES
    _settle(uploads)
    tell_of_refusals(uploads)


def _note(upload: Upload, stored: Stored) -> None:
    upload.report_id = stored.report.id
    upload.state = Upload.State.REPEAT if stored.repeat else Upload.State.STORED


def _read(upload: Upload, first_chunk: bytes | memoryview) -> records.Report:
    if upload.tries > MOST_TRIES:
        raise RefusedError(f"reading it crashed the job {MOST_TRIES} times; the worker's log may have the cause")
    content = staged_content(upload, first_chunk)
    return read_report(content, parts=bool(upload.parameters.stamp), filename=upload.filename)


def _is_worth_keeping(report: records.Report) -> bool:
    """Some parts of a ctest submission say nothing: most of those without results, and coverage without lines."""
    if report.format is Format.CTEST_PART:
        return bool(report.commit or report.errors)
    return report.coverage is None


def _settle(uploads: Sequence[Upload]) -> None:
    ids = [upload.id for upload in uploads]
    states, errors = [upload.state for upload in uploads], [upload.error for upload in uploads]
    reports, are_coverage = [upload.report_id for upload in uploads], [upload.is_coverage for upload in uploads]
    rows(SETTLE, ids, ids, states, errors, reports, are_coverage)
