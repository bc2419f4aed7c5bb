"""Brings logs and artifacts onto the disk. Of a large artifact, only the files that may be reports."""

import errno
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from tempfile import mkdtemp

from ingest.formats.limits import MAX_REPORT_BYTES, MIB
from ingest.importers.ci.records import Artifact
from ingest.importers.ci.web import NoRangesError, RemoteFile, RequestError, Web
from ingest.importers.found import PassedOver

# docs/importing-from-ci.md states these.
SMALL_ARTIFACT_BYTES = 8 * MIB
LARGEST_WHOLE_DOWNLOAD_BYTES = 256 * MIB
MOST_BYTES_PICKED = 1024 * MIB
MOST_FILES_PICKED = 20_000

READ_AHEAD_BYTES = 256 * 1024
EXPIRED = "the artifact has expired"

_LIKELY_A_REPORT = re.compile(r"(?:\.xml|(?:test|result|report)[^/]*\.(?:json|log|txt))(?:\.gz)?$", re.IGNORECASE)
_ANY_JSON_AMONG_REPORTS = re.compile(r"(?:result|report)[^/]*/.*\.json$", re.IGNORECASE)


def download_log(web: Web, path: str, target: Path) -> Path:
    """One that is too long to be read is cut just past the limit, so that reading it names the cause."""
    web.download(path, target, MAX_REPORT_BYTES)
    return target


def download_artifact(web: Web, path: str, size: int, origin: str, folder: Path) -> Iterator[Artifact | PassedOver]:
    own_folder = Path(mkdtemp(dir=folder))
    try:
        if size > SMALL_ARTIFACT_BYTES:
            try:
                yield from _pick_reports(RemoteFile(web, path), origin, own_folder)
                return
            except NoRangesError:
                pass
        whole = own_folder / "artifact"
        if size <= LARGEST_WHOLE_DOWNLOAD_BYTES and web.download(path, whole, LARGEST_WHOLE_DOWNLOAD_BYTES):
            yield Artifact(origin, whole)
        else:
            limit = LARGEST_WHOLE_DOWNLOAD_BYTES // MIB
            yield PassedOver(origin, f"the artifact is over {limit} MiB, and its server sends only whole files")
    except RequestError as error:
        if error.is_gone:
            yield PassedOver(origin, EXPIRED)
        elif error.status == HTTPStatus.FORBIDDEN and not error.is_rate_limit:
            yield PassedOver(origin, "the token may not download the artifact")
        else:
            raise


def _pick_reports(remote: RemoteFile, origin: str, folder: Path) -> Iterator[Artifact | PassedOver]:
    try:
        with zipfile.ZipFile(io.BufferedReader(remote, READ_AHEAD_BYTES)) as archive:
            picked = [entry for entry in archive.infolist() if _is_likely_a_report(entry.filename)]
            if len(picked) > MOST_FILES_PICKED or sum(entry.file_size for entry in picked) > MOST_BYTES_PICKED:
                yield PassedOver(origin, "the files in the artifact that may be reports are over the limits")
                return
            for entry in picked:
                archive.extract(entry, folder)  # which keeps every name inside the folder, and makes no links
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise
        yield PassedOver(origin, "the artifact is damaged, or is large and no zip")
        return
    yield Artifact(origin, folder) if picked else PassedOver(origin, "the artifact holds no reports")


def _is_likely_a_report(name: str) -> bool:
    """A build folder has thousands of other text files."""
    return bool(_LIKELY_A_REPORT.search(name) or _ANY_JSON_AMONG_REPORTS.search(name))


def split_gzip_members(joined: Path, folder: Path) -> None:
    """GitLab's runner gzips each JUnit file of a job, and joins them. Raises `zlib.error` if this is something else."""
    rest, number, inflated = joined.read_bytes(), 0, 0
    while rest:
        member = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)  # the 16 asks for gzip's header
        number += 1
        with (folder / f"junit-{number}.xml").open("wb") as file:
            while not member.eof:
                piece = member.decompress(rest, MIB)
                rest, inflated = member.unconsumed_tail, inflated + file.write(piece)
                if not (piece or member.eof) or inflated > MOST_BYTES_PICKED or number > MOST_FILES_PICKED:
                    raise zlib.error("cut short, or over the limits")
        rest = member.unused_data
