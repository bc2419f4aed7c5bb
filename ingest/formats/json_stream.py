"""Walks the outer levels of a JSON document, and leaves each record in it to the standard decoder."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ingest.formats import limits
from ingest.formats.records import RefusedError

_DECODER = json.JSONDecoder(strict=False)  # strict refuses control characters in strings
_TOKEN = re.compile(r"\S")
_LONGEST_SCALAR = 32  # a number or an escape this near the end of the buffer may go on in the next chunk
_TRUNCATED = "truncated JSON: the file is cut short"


class JsonStream:
    def __init__(self, text: Iterator[str]) -> None:
        self._text = text
        self._buffer = ""
        self._at = 0

    def peek(self) -> str:
        """The next character that is not white space, or "" at the end."""
        while not (token := _TOKEN.search(self._buffer, self._at)):
            self._at = len(self._buffer)
            if not self._read_more():
                return ""
        self._at = token.start()
        return token[0]

    def expect(self, *allowed: str) -> str:
        found = self.peek()
        if found not in allowed:
            wanted = " or ".join(allowed) or "the end of the file"
            raise RefusedError(f"malformed JSON: expected {wanted}" if found else _TRUNCATED)
        self._at += 1
        return found

    def members(self) -> Iterator[str]:
        """The keys of an object. The caller reads each one's value."""
        for _ in self._sequence("{", "}"):
            key = self.value()
            self.expect(":")
            yield key

    def elements(self) -> Iterator[None]:
        """Stops before each element of an array. The caller reads it."""
        return self._sequence("[", "]")

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self._decode()
            except json.JSONDecodeError as error:
                near_end = error.pos >= len(self._buffer) - _LONGEST_SCALAR
                may_go_on = near_end and not self._buffer.startswith(("]", "}"), error.pos)
                if not may_go_on and not error.msg.startswith("Unterminated"):
                    raise RefusedError(f"malformed JSON: {error.msg.lower()}") from error
                if not self._read_more():
                    raise RefusedError(_TRUNCATED) from error
                continue
            if end < len(self._buffer) - _LONGEST_SCALAR or not self._read_more():
                self._at = end
                return value

    def small_object(self) -> dict[str, Any] | None:
        """The next object if all of it is at hand, which is much quicker than walking it."""
        if self.peek() != "{":
            return None
        try:
            value, self._at = self._decode()
        except json.JSONDecodeError:
            return None
        return dict(value)

    def _decode(self) -> tuple[Any, int]:
        try:
            return _DECODER.raw_decode(self._buffer, self._at)
        except RecursionError as error:
            raise RefusedError("the JSON is nested too deeply") from error
        except json.JSONDecodeError:
            raise
        except ValueError as error:
            raise RefusedError("malformed JSON: a number is too long") from error

    def _sequence(self, opening: str, closing: str) -> Iterator[None]:
        self.expect(opening)
        if self.peek() == closing:
            self._at += 1
            return
        yield
        while self.expect(",", closing) == ",":
            yield

    def _read_more(self) -> bool:
        """Double what is unread, so that a long value is not decoded over and over."""
        pieces = [self._buffer[self._at :]]
        size = unread = len(pieces[0])
        if unread >= limits.MAX_RECORD_BYTES:
            raise RefusedError(f"one test's JSON is over the limit of {limits.MAX_RECORD_BYTES // limits.MIB} MiB")
        if pieces[0].count(",") > limits.MAX_RECORD_NODES:
            raise RefusedError(f"one test's JSON is over the limit of {limits.MAX_RECORD_NODES:,} values")
        for piece in self._text:
            pieces.append(piece)
            size += len(piece)
            if size > min(2 * unread, limits.MAX_RECORD_BYTES):
                break
        if size > unread:
            self._buffer, self._at = "".join(pieces), 0
        return size > unread
