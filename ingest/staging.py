"""Makes received files durable, and gives them back to the worker."""

import io
from collections.abc import Sequence
from tempfile import SpooledTemporaryFile
from typing import IO, Any, BinaryIO, cast

import xxhash
import zstandard
from django.db import connection, transaction
from rest_framework.exceptions import Throttled

from ingest.formats.records import RefusedError
from ingest.formats.streams import inflated
from ingest.models import Piece, Upload
from results.bell import ring_now
from results.models import Token
from results.storage.sql import rows

PIECE_BYTES = 4 << 20
BACKLOG = 8
FILES_A_MINUTE = 20_000


def check_rate(token: Token) -> None:
    # The token's uploads are counted only when all tokens together have sent that many within the minute.
    [(sent,)] = rows(
        "SELECT count(*) FROM ingest_upload WHERE token_id = %s AND received_at > now() - interval '1 minute' AND ("
        " SELECT received_at > now() - interval '1 minute' FROM ingest_upload"
        " WHERE id <= (SELECT max(id) FROM ingest_upload) - %s + 1 ORDER BY id DESC LIMIT 1)",
        token.id,
        FILES_A_MINUTE,
    )
    if sent >= FILES_A_MINUTE:
        raise Throttled(60, f"A token may upload {FILES_A_MINUTE:,} files a minute.")


def stage(token: Token, query: dict[str, Any], files: Sequence[tuple[str, BinaryIO]]) -> list[Upload]:
    """All of a request's files in one transaction. One that is empty, damaged or too large is stored as refused."""
    with SpooledTemporaryFile(PIECE_BYTES) as spool:
        uploads, lengths = [], []
        for filename, content in files:
            upload = Upload(project=token.project, token=token, lane=query["lane"], filename=_plain(filename), size=0)
            start = spool.tell()
            try:
                _compress(content, spool, upload)
            except RefusedError as refusal:
                upload.state, upload.error = Upload.State.REFUSED, str(refusal)
                spool.seek(start)
            uploads.append(upload)
            lengths.append(spool.tell() - start)
        # With nothing else to go by, the files of one request are one run.
        together = {"together": xxhash.xxh3_128_hexdigest("".join(sorted(one.digest for one in uploads)).encode())}
        for upload in uploads:
            upload.query = query | together
        spool.seek(0)
        with transaction.atomic():
            Upload.objects.bulk_create(uploads)
            for upload, length in zip(uploads, lengths, strict=True):
                for offset in range(0, length, PIECE_BYTES):
                    Piece.objects.create(upload=upload, data=spool.read(min(PIECE_BYTES, length - offset)))
    # Behind a backlog every worker is busy or already called, and goes on until none is left.
    backlog = "SELECT 1 FROM ingest_upload WHERE state = 'pending' AND claimed_at IS NULL AND id < %s OFFSET %s LIMIT 1"
    if not rows(backlog, uploads[0].id, BACKLOG):
        ring_now()
    return uploads


def staged_content(upload: Upload) -> BinaryIO:
    return cast(BinaryIO, zstandard.ZstdDecompressor().stream_reader(cast(BinaryIO, _Pieces(upload))))


def give_back_space() -> None:
    """A burst stages more bytes than its results take, and autovacuum may be minutes away."""
    [(size,)] = rows("SELECT pg_total_relation_size('ingest_piece')")
    if size > PIECE_BYTES and not connection.in_atomic_block:
        rows("VACUUM (SKIP_LOCKED) ingest_piece")


class _Pieces:
    """Reads one piece at a time from the database."""

    def __init__(self, upload: Upload) -> None:
        self._upload_id, self._piece_id, self._piece, self._more = upload.id, 0, io.BytesIO(), True

    def read(self, size: int) -> bytes:
        while not (data := self._piece.read(size)) and self._more:
            query = "SELECT id, data FROM ingest_piece WHERE upload_id = %s AND id > %s ORDER BY upload_id, id LIMIT 1"
            [(self._piece_id, piece)] = rows(query, self._upload_id, self._piece_id) or [(0, b"")]
            self._piece, self._more = io.BytesIO(piece), len(piece) == PIECE_BYTES
        return data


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
