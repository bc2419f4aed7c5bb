"""Lanewatch's own part of a ticket's text, which stands between two hidden marks.

The first mark holds the ticket's key, by which it is found again after a crash. A key begins with a digest of the
problem's topic, so that it can be found even by a restored backup that has never heard of it.

The second mark holds a digest of the part between. So the text itself shows whether a person has edited it.
"""

import hashlib
import re
import secrets

DIGEST_LENGTH = 16


def new_key(topic: str) -> str:
    return f"{_digest(topic)}-{secrets.token_hex(DIGEST_LENGTH // 2)}"


def key_of_the_same_topic(body: str, key: str) -> str | None:
    """The key in this text, if it begins as the given one does."""
    topic = key.partition("-")[0]
    found = re.search(opening_mark(rf"({topic}-\w{{{DIGEST_LENGTH}}})"), body)
    return found[1] if found else None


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
