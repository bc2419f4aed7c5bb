"""Lanewatch's own part of a ticket's text, which stands between two hidden marks.

The second mark holds a digest of that part. So the text itself shows whether a person has edited it.
"""

import hashlib
import re

DIGEST_LENGTH = 16


def opening_mark(key: str) -> str:
    return f"<!-- lanewatch ticket {key} -->"


def section(key: str, text: str) -> str:
    return f"{opening_mark(key)}\n\n{text}\n\n<!-- lanewatch end {_digest(text)} -->"


def with_section(body: str, key: str, text: str) -> str | None:
    """The body with that part replaced. None if it says this already, or a person has changed or removed it."""
    before, _, rest = body.partition(opening_mark(key))
    end = re.search(r"^<!-- lanewatch end (\w+) -->", rest, re.MULTILINE)
    if not end or _digest(rest[: end.start()]) != end[1] or _digest(text) == end[1]:
        return None
    return before + section(key, text) + rest[end.end() :]


def _digest(text: str) -> str:
    """Of its words, since hosts and browsers change the ends of lines."""
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:DIGEST_LENGTH]
