"""Unpacks archives and compressed files into a temporary folder, within the limits that docs/importing.md states.

Only plain files are written. No link is ever made, so no later name can lead through one and out of the folder.
"""

import bz2
import lzma
import re
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple, Self, cast

from ingest.formats.limits import MAX_REPORT_BYTES, MIB
from ingest.importers.found import PassedOver, SourceError

# For an archive together with those inside it.
MOST_BYTES = 64 * 1024 * MIB
MOST_TIMES_ITS_SIZE = 1000
ALWAYS_ALLOWED_BYTES = 256 * MIB
MOST_FILES = 1_000_000
MOST_LEVELS = 4

SPARED_DISK_BYTES = 256 * MIB

NOT_A_REPORT = "not a report"
LINK = "a link or a special file, which is not followed"
OVER_THE_LIMITS = "the archive unpacks to more than the limits allow, so the rest of it was left"
TOO_LARGE = f"over the limit of {MAX_REPORT_BYTES // MIB} MiB for a file"
DAMAGED = "the archive is damaged, encrypted or cut short"

ARCHIVE_SUFFIX = re.compile(r"\.(?:zip|tgz|tbz2?|txz|tar(?:\.(?:gz|bz2|xz))?)$", re.IGNORECASE)
_NEVER_A_REPORT = re.compile(
    r"\.(?:a|o|so|dll|exe|lib|obj|pdb|cubin|gcda|gcno|pyc|jar|whl|npz|png|jpe?g|gif|svg|pdf|html?|css|js"
    r"|c|cc|cpp|cxx|cu|cuh|h|hpp|py|cmake|md|rst)$",
    re.IGNORECASE,
)
_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")
_DECOMPRESSORS = {".bz2": bz2.BZ2File, ".xz": lzma.LZMAFile}  # every reader takes gzip as it is
_TAR_MARK = slice(257, 262)
_BAD_DATA = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError)
_UNSUPPORTED = (RuntimeError, NotImplementedError)  # zipfile's, for encryption and for rare methods


@dataclass
class Allowance:
    """What may still be unpacked of one archive and those inside it."""

    bytes: int
    files: int = MOST_FILES

    @classmethod
    def for_archive(cls, path: Path) -> Self:
        return cls(min(MOST_BYTES, max(ALWAYS_ALLOWED_BYTES, MOST_TIMES_ITS_SIZE * path.stat().st_size)))

    def take(self, size: int) -> bool:
        self.bytes, self.files = self.bytes - size, self.files - 1
        return self.bytes >= 0 and self.files >= 0


class _Member(NamedTuple):
    name: str
    size: int  # neither library reads more than this
    is_plain_file: bool
    open: Callable[[], IO[bytes]]


def may_hold_reports(name: str) -> bool:
    """By a file's name alone: False for programs, pictures, pages and source code."""
    return not _NEVER_A_REPORT.search(name)


def is_archive(path: Path) -> bool:
    """By its content. A gzipped report is none."""
    try:
        with path.open("rb") as file:
            head = file.read(_TAR_MARK.stop)
        if head.startswith(b"PK\x03\x04") or head[_TAR_MARK] == b"ustar":
            return True
        return head.startswith(_COMPRESSED) and (bool(ARCHIVE_SUFFIX.search(path.name)) or tarfile.is_tarfile(path))
    except _BAD_DATA:
        return False


def unpack(archive: Path, origin: str, folder: Path, allowance: Allowance) -> Iterator[PassedOver]:
    """Writes the archive's files under `folder`, and tells what it leaves out. Those before any damage are kept."""
    try:
        for member in _members(archive):
            if not allowance.take(member.size):
                yield PassedOver(origin, OVER_THE_LIMITS)
                return
            if reason := _write(member, folder):
                yield PassedOver(f"{origin}/{member.name.removeprefix('./')}", reason)
    except (*_BAD_DATA, *_UNSUPPORTED):
        yield PassedOver(origin, DAMAGED)


def is_compressed(path: Path) -> bool:
    """For a file that is no archive."""
    return path.suffix.lower() in _DECOMPRESSORS and may_hold_reports(path.stem)


def decompress(path: Path, target: Path, allowance: Allowance) -> str:
    """The reason why it could not, or "". Such a file does not state its size, so that is counted as it is written."""
    try:
        with _DECOMPRESSORS[path.suffix.lower()](path) as content, target.open("xb") as written:
            while chunk := content.read(MIB):
                allowance.bytes -= len(chunk)
                if allowance.bytes < 0:
                    return OVER_THE_LIMITS
                _require_room(target.parent, len(chunk))
                written.write(chunk)
                if written.tell() > MAX_REPORT_BYTES:
                    return TOO_LARGE
    except _BAD_DATA:
        return DAMAGED
    return ""


def _members(archive: Path) -> Iterator[_Member]:
    with archive.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    if is_zip:
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                name = entry.filename.replace("\\", "/")  # as PowerShell writes them
                if not name.endswith("/"):
                    is_link = stat.S_ISLNK(entry.external_attr >> 16)
                    yield _Member(name, entry.file_size, not is_link, partial(zipped.open, entry))
        return
    with tarfile.open(archive) as tar:
        for item in tar:
            if not item.isdir():
                content = cast(Callable[[], IO[bytes]], partial(tar.extractfile, item))
                yield _Member(item.name, item.size, item.isfile(), content)


def _write(member: _Member, folder: Path) -> str:
    """The reason why it was not written, or ""."""
    parts = PurePosixPath(member.name.lstrip("/")).parts
    target = folder.joinpath(*parts)
    if not parts or ".." in parts or not target.is_relative_to(folder):  # on Windows, a drive's letter leads out too
        return "its name leads out of the archive"
    if not member.is_plain_file:
        return LINK
    if not may_hold_reports(member.name):
        return NOT_A_REPORT
    if member.size > MAX_REPORT_BYTES:
        return TOO_LARGE
    _require_room(folder, member.size)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        written = target.open("xb")
    except (OSError, ValueError):
        return "its name is in the archive twice, or is no usable name"
    try:
        with written, member.open() as content:
            shutil.copyfileobj(content, written, MIB)
    except (*_BAD_DATA, *_UNSUPPORTED):
        target.unlink()
        return DAMAGED
    return ""


def _require_room(folder: Path, size: int) -> None:
    if shutil.disk_usage(folder).free < size + SPARED_DISK_BYTES:
        raise SourceError("The temporary folder's disk is nearly full. Name a roomier folder in TMPDIR.")
