"""Users' text inside Markdown that a code host will render.

A backslash stops markup, but no host lets it stop a mention or a link to an issue. Only code is left alone by all of
them, so whatever could mean something is set as code.
"""

import re
from collections.abc import Iterable

LONGEST_NAME = 200
LONGEST_SENTENCES = 1000
LONGEST_DOCUMENT = 60_000  # GitHub's limit, the lowest of the hosts', is 65,536 characters
CUT_SHORT = "\n\nThe rest does not fit here."

WORD = re.compile(r"(?P<opening>\(?)(?P<core>\S+?)(?P<closing>[).,;:]{0,3})(?!\S)")
LETTERS = r"[^\W\d_]+"
HARMLESS = re.compile(rf"{LETTERS}(?:['-]{LETTERS})*|\d+(?:[.,-]\d+)*[%×]?")  # noqa: RUF001


def code(text: str) -> str:
    """A code span, in which nothing is a link, a mention or HTML."""
    text = shortened(printable(text), LONGEST_NAME) or " "
    if "`" not in text:
        return f"`{text}`"
    fence = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{fence} {text} {fence}"


def sentences(text: str) -> str:
    """For prose that may quote a name. Plain words and numbers stay as they are, and any other word becomes code."""

    def made_safe(word: re.Match[str]) -> str:
        return (
            word[0] if HARMLESS.fullmatch(word["core"]) else f"{word['opening']}{code(word['core'])}{word['closing']}"
        )

    return WORD.sub(made_safe, shortened(printable(text), LONGEST_SENTENCES)).strip()


def block(lines: Iterable[str]) -> str:
    """A code block, to follow a paragraph and an empty line.

    It is indented and not fenced, so that no line can end it, or begin with the slash of a GitLab quick action.
    """
    return "\n".join(f"    {printable(line.expandtabs())}".rstrip() for line in lines)


def within_limit(document: str) -> str:
    """Cuts between lines, so that no code span is left open."""
    if len(document) <= LONGEST_DOCUMENT:
        return document
    return document[: LONGEST_DOCUMENT - len(CUT_SHORT)].rpartition("\n")[0].rstrip() + CUT_SHORT


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}…"
