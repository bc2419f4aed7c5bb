"""Small conversions that every format needs."""

import math
import re
from datetime import datetime

from ingest.formats import limits

_ESCAPE = r"(?:\x1b|\u241b|#x1B|\[NON-XML-CHAR-0x1B\])"
_COLOUR = re.compile(_ESCAPE + r"(?:\[[0-?]*[ -/]*[@-~]|\(B)?")
_STAND_IN = re.compile(r"\[NON-(?:XML-CHAR|(UTF-8-BYTE))-0x[0-9A-F]+\]")
_LINE_END = re.compile(r"\r\r?\n|\r")
_UNSTORABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+\.\d*")


def storable(text: str) -> str:
    return text if text.isprintable() else _UNSTORABLE.sub("", text)


def plain(text: str) -> str:
    """Without colour codes, control characters or Windows line ends."""
    if "\x1b" in text or "\u241b" in text or "x1B" in text:
        text = _COLOUR.sub("", text)
    if "[NON-" in text:  # CTest's stand-ins for bytes that XML cannot hold
        text = _STAND_IN.sub(lambda byte: "\ufffd" if byte[1] else "", text)
    return _LINE_END.sub("\n", _UNSTORABLE.sub("", text))


def fact(text: str | None) -> str:
    text = storable(text or "").strip()[: limits.KEPT_FACT_CHARACTERS]
    return "" if text == "(empty)" else text


def head_and_tail(text: str, size: int) -> str:
    return text if len(text) <= size else f"{text[: size // 2 - 4]}\n[...]\n{text[-(size // 2 - 4) :]}"


def duration(text: str | None) -> float:
    """Seconds, or NaN. A comma separates thousands where a point follows, and is otherwise the decimal mark."""
    if not text:
        return math.nan
    if "," in text:
        text = text.replace(",", "" if _THOUSANDS.fullmatch(text) else ".")
    try:
        seconds = float(text.removesuffix("s"))
    except ValueError:
        return math.nan
    return seconds if 0 <= seconds < 1e9 else math.nan


def time_limit(text: str | None) -> float:
    """Seconds, inf or NaN. CTest writes "no limit" as 0 or as ten million."""
    seconds = duration(text)
    return math.inf if seconds == 0 or seconds >= 1e7 else seconds


def moment(text: str | None) -> datetime | None:
    try:
        parsed = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return parsed if 1970 < parsed.year < 9999 else None
