"""The body of a request that brings imported runs.

Each run is one line of JSON, followed by its files, each compressed with zstd. The line has the run's upload
parameters, and each file's name and compressed length.
"""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import BinaryIO, cast

import zstandard

from ingest.formats.limits import CHUNK_BYTES, MIB
from ingest.formats.records import RefusedError

CONTENT_TYPE = "application/octet-stream"
MOST_FILES = 20_000
LONGEST_LINE = 8 * MIB

Files = Iterator[tuple[str, BinaryIO]]


class BadParcelError(Exception):
    pass


def label(parameters: Mapping[str, str], files: Sequence[tuple[str, int]]) -> bytes:
    """The line before a run's files."""
    return json.dumps({"parameters": parameters, "files": files}).encode() + b"\n"


def runs_in(body: BinaryIO) -> Iterator[tuple[dict[str, str], Files]]:
    """Each run's parameters and files. The body is read once through, so take them in their order."""
    files_so_far = 0
    while line := body.readline(LONGEST_LINE):
        try:
            run = json.loads(line)
            parameters = {str(name): str(value) for name, value in run["parameters"].items()}
            listed = [(str(name), int(length)) for name, length in run["files"]]
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise BadParcelError("The body is not what `lanewatch import` sends.") from error
        if (files_so_far := files_so_far + max(len(listed), 1)) > MOST_FILES:
            raise BadParcelError(f"A request holds at most {MOST_FILES:,} files.")
        files = _files(body, listed)
        yield parameters, files
        for _ in files:  # those that were not wanted
            pass


def _files(body: BinaryIO, listed: Sequence[tuple[str, int]]) -> Files:
    for name, length in listed:
        compressed = Stretch(body, length)
        yield name, cast(BinaryIO, Decompressed(compressed))
        while compressed.read(CHUNK_BYTES):
            pass


class Stretch(io.RawIOBase):
    """The next so many bytes of a stream."""

    def __init__(self, stream: BinaryIO, length: int) -> None:
        self._stream, self._left = stream, length

    def read(self, size: int = -1, /) -> bytes:
        if self._left <= 0:
            return b""
        if not (data := self._stream.read(min(size, self._left))):
            raise BadParcelError("The request is cut short.")
        self._left -= len(data)
        return data


class Decompressed(io.RawIOBase):
    def __init__(self, compressed: Stretch) -> None:
        self._reader = zstandard.ZstdDecompressor().stream_reader(cast(BinaryIO, compressed), closefd=False)

    def read(self, size: int = -1, /) -> bytes:
        try:
            return self._reader.read(size)
        except zstandard.ZstdError as error:
            raise RefusedError("damaged on its way: the file cannot be inflated") from error
