"""Makes received files durable, and gives them back to the worker."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import replace
from tempfile import SpooledTemporaryFile
from typing import IO, BinaryIO, cast

import xxhash
import zstandard
from django.db import connection, transaction
from django.http import Http404
from django.utils import timezone

from advice.events.quiet import BACKDATED
from ingest.formats.coverage.reader import is_named_as_coverage
from ingest.formats.records import RefusedError
from ingest.formats.streams import inflated
from ingest.models import Import, Upload, UploadChunk
from ingest.parameters import UploadParameters
from ingest.signals import tell_of_refusals
from results.models import Project
from results.signals import work_waiting
from results.sql import rows

CHUNK_BYTES = 4 << 20
SMALL_BYTES = 1 << 20  # a report of this size is stored in a fraction of a second
NTH_CHUNK = """
    SELECT data FROM ingest_uploadchunk
    WHERE id = (SELECT id FROM ingest_uploadchunk WHERE upload_id = %s ORDER BY upload_id, id OFFSET %s LIMIT 1)
"""


def stage(
    project: Project,
    parameters: UploadParameters,
    files: Sequence[tuple[str, BinaryIO]],
    *,
    sender: str,
    token_id: int | None = None,
) -> list[Upload]:
    """All of a request's files in one transaction. One that is empty, damaged or too large is stored as refused."""
    return stage_all(project, [(parameters, files)], sender=sender, token_id=token_id)


def stage_all(
    project: Project,
    requests: Iterable[tuple[UploadParameters, Iterable[tuple[str, BinaryIO]]]],
    *,
    sender: str,
    token_id: int | None = None,
    of_import: Import | None = None,
) -> list[Upload]:
    """As `stage`, for several sets of files that each have their own parameters."""
    uploads: list[Upload] = []
    lengths: list[int] = []
    with SpooledTemporaryFile(CHUNK_BYTES) as spool:
        for parameters, files in requests:
            is_old = bool(parameters.started and parameters.started < timezone.now() - BACKDATED)
            first = len(uploads)
            for filename, content in files:
                upload = Upload(
                    project=project,
                    token_id=token_id,
                    sender=sender,
                    lane=parameters.lane,
                    filename=_plain(filename),
                    size=0,
                    backdated=is_old or of_import is not None,
                    of_import=of_import,
                )
                uploads.append(upload)
                lengths.append(_spool(content, spool, upload))
            stored_parameters = replace(parameters, together=together(uploads[first:])).as_json()
            for upload in uploads[first:]:
                upload.stored_parameters = stored_parameters
        spool.seek(0)
        with transaction.atomic():
            _enter_intake(project, of_import)
            Upload.objects.bulk_create(uploads)
            _store_chunks(uploads, lengths, spool)
    tell_of_refusals(uploads)
    _call_a_worker(uploads)
    return uploads


def together(uploads: Sequence[Upload]) -> str:
    """Names the files of one request. With nothing else to go by, they are one run."""
    return xxhash.xxh3_128_hexdigest("".join(sorted(upload.digest for upload in uploads)).encode())


def staged_content(upload: Upload, first_chunk: bytes | memoryview) -> BinaryIO:
    chunks = _ChunkReader(upload, first_chunk)
    return cast(BinaryIO, zstandard.ZstdDecompressor().stream_reader(cast(BinaryIO, chunks)))


def give_back_space() -> None:
    """A burst stages more bytes than its results take, and autovacuum may be minutes away."""
    [(size,)] = rows("SELECT pg_total_relation_size('ingest_uploadchunk')")
    if size > CHUNK_BYTES and not connection.in_atomic_block:
        rows("VACUUM (SKIP_LOCKED) ingest_uploadchunk")


class _ChunkReader:
    """Reads one chunk at a time from the database."""

    def __init__(self, upload: Upload, first_chunk: bytes | memoryview) -> None:
        self._upload_id, self._chunk, self._chunks_read = upload.id, io.BytesIO(first_chunk), 1

    def read(self, size: int) -> bytes:
        # Only a full chunk may have another after it.
        while not (data := self._chunk.read(size)) and self._chunk.tell() == CHUNK_BYTES:
            [(chunk,)] = rows(NTH_CHUNK, self._upload_id, self._chunks_read) or [(b"",)]
            self._chunk, self._chunks_read = io.BytesIO(chunk), self._chunks_read + 1
        return data


def _store_chunks(uploads: Sequence[Upload], lengths: Sequence[int], spool: IO[bytes]) -> None:
    """Small files share a statement, and a large one is never in memory whole."""
    chunks: list[UploadChunk] = []
    held = 0
    for upload, length in zip(uploads, lengths, strict=True):
        for offset in range(0, length, CHUNK_BYTES):
            data = spool.read(min(CHUNK_BYTES, length - offset))
            chunks.append(UploadChunk(upload=upload, data=data))
            if (held := held + len(data)) >= CHUNK_BYTES:
                UploadChunk.objects.bulk_create(chunks)
                chunks, held = [], 0
    UploadChunk.objects.bulk_create(chunks)


def _spool(content: BinaryIO, spool: IO[bytes], upload: Upload) -> int:
    """How many bytes it adds, which is none if the upload is refused."""
    start = spool.tell()
    try:
        _compress(content, spool, upload)
    except RefusedError as refusal:
        upload.state, upload.error = Upload.State.REFUSED, str(refusal)
        upload.is_coverage = is_named_as_coverage(upload.filename)
        spool.seek(start)
    return spool.tell() - start


def _compress(content: BinaryIO, spool: IO[bytes], upload: Upload) -> None:
    compressor, digest = zstandard.ZstdCompressor(level=1).compressobj(), xxhash.xxh3_128()
    for chunk in inflated(content):
        upload.size += len(chunk)
        digest.update(chunk)
        spool.write(compressor.compress(chunk))
    if not upload.size:
        raise RefusedError("empty file")
    spool.write(compressor.flush())
    upload.digest = digest.hexdigest()


def _plain(filename: str) -> str:
    return "".join(filter(str.isprintable, filename))[-300:]


def _enter_intake(project: Project, of_import: Import | None) -> None:
    """Keeps the project and the import from being deleted until the commit, so that no upload arrives after that."""
    if not rows("SELECT 1 FROM results_project WHERE id = %s AND deleted_at IS NULL FOR KEY SHARE", project.id):
        raise Http404("The project was deleted.")
    if of_import and not Import.objects.filter(id=of_import.id, deleted_at=None).update(active_at=timezone.now()):
        raise Http404("The import was deleted.")


def _call_a_worker(uploads: Sequence[Upload]) -> None:
    is_live = not any(upload.of_import_id for upload in uploads)
    work_waiting.send(None, small_upload=is_live and sum(upload.size for upload in uploads) <= SMALL_BYTES)
