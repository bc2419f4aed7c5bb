from functools import cache
from pathlib import Path

import xxhash
from django.contrib.staticfiles import finders
from django.contrib.staticfiles.storage import StaticFilesStorage


class VersionedStorage(StaticFilesStorage):
    """Puts a file's hash in its address, so that browsers may cache it for good with no collectstatic step."""

    def url(self, name: str | None) -> str:
        return super().url(name) + _version(name)


@cache
def _version(name: str) -> str:
    found = finders.find(name)
    return f"?v={xxhash.xxh32_hexdigest(Path(found).read_bytes())}" if found and Path(found).is_file() else ""
