"""From a stream of bytes to chunks of text, within the size limit."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from ingest.formats import limits
from ingest.formats.records import RefusedError

_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["'](iso-8859-[1-9]|windows-125\d|gbk|gb2312)["']""", re.I)


class _Rewound(io.RawIOBase):
    """A read-once stream, with the bytes that were already taken from it put back."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self.head, self.rest = head, rest

    def read(self, size: int = -1, /) -> bytes:
        taken, self.head = self.head[:size], self.head[size:]
        return taken or self.rest.read(size)


def inflated(stream: BinaryIO) -> Iterator[bytes]:
    """The content in chunks, gunzipped if it is gzip."""
    head = b""
    while len(head) < limits.CHUNK_BYTES and (more := stream.read(limits.CHUNK_BYTES - len(head))):
        head += more
    rewound = _Rewound(head, stream)
    source = gzip.GzipFile(fileobj=rewound, mode="rb") if head.startswith(b"\x1f\x8b") else rewound
    size = 0
    try:
        while chunk := source.read(limits.CHUNK_BYTES):
            size += len(chunk)
            if size > limits.MAX_REPORT_BYTES:
                raise RefusedError(f"the report is over the limit of {limits.MAX_REPORT_BYTES // limits.MIB} MiB")
            yield chunk
    except EOFError as error:
        raise RefusedError("truncated gzip: the file is cut short") from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise RefusedError("damaged gzip: the file cannot be inflated") from error


def decoded(chunks: Iterator[bytes]) -> Iterator[str]:
    """Text, with U+FFFD in place of invalid bytes."""
    head = next(chunks, b"")
    declared = _DECLARED_ENCODING.match(head)
    encoding = declared[1].decode() if declared else json.detect_encoding(head)
    try:
        codecs.lookup(encoding)
    except LookupError as error:
        raise RefusedError(f"unknown encoding {encoding}") from error
    return codecs.iterdecode(chain([head], chunks), encoding, errors="replace")
