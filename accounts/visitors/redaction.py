"""The rule: in any text that a visitor is shown, an address becomes "[hidden]" and a CI host becomes "[host 7]"."""

import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from django.conf import settings

from accounts.mail import site_host
from accounts.visitors.hosts import hosts_in
from ingest.formats.secrets import HIDDEN
from results.models import Project

Answer = TypeVar("Answer")
Hide = Callable[[str], str]

# These fields hold names that links and CI jobs depend on, so they stay whole. Any other field is redacted.
KEPT_FIELDS = frozenset(
    {
        "test",
        "family",
        "lane",
        "reference",
        "commit",
        "branch",
        "next",
        "skip",
        "withheld",
        "mute",
        "trial",
        "serial",
        "entry",
        "lock",
    }
)
EMPTIED_FIELDS = frozenset({"host", "patch"})  # a patch quotes the source, which may be private
NOT_FOR_SORTING = frozenset({"owner", "created_by", "actor", "host"})  # the order would tell what is hidden

ADDRESS = re.compile(r"(?<![\w.+%'-])[\w.+%'-]++@[^\W_][\w-]*+(?:\.[\w-]++)*+")
# A text that was cut to fit can end in the first part of an address or a host, which nothing else would recognise.
# A backtick is no part of the word: in Markdown it keeps what follows from being a mention or a link.
CUT_WORD = re.compile(r"(?<![^\s`])([^\s…`]++)…(?!\S)")
ELLIPSIS = "…"


def redacted(project: Project, rewrite: Callable[[Hide], Answer]) -> Answer:
    """`rewrite` builds an answer, and passes each of its texts through the function that it is given.

    It is called twice. The first call only gathers the texts, so that one query finds the hosts in all of them.
    """
    texts: set[str] = set()

    def gather(text: str) -> str:
        texts.add(text)
        return text

    rewrite(gather)
    return rewrite(_hider(project, texts))


def with_hidden(value: Any, hide: Hide, field: str = "") -> Any:
    """A copy of a field's value, which may be a text, a number, or lists and dictionaries of them."""
    if isinstance(value, dict):
        return {key: with_hidden(part, hide, key) for key, part in value.items()}
    if isinstance(value, (list, tuple)):
        return [with_hidden(part, hide, field) for part in value]
    if not isinstance(value, str) or field in KEPT_FIELDS:
        return value
    if field in EMPTIED_FIELDS:
        return ""
    shown = hide(value)
    return "" if field == "url" and shown != value else shown  # a link with a part hidden leads nowhere


def shown_as(project: Project, shown: str, among: Collection[str]) -> list[str]:
    """Those of some stored texts that a visitor sees as `shown`. Filtering by them lets no guess be checked."""
    hide = _hider(project, among)
    return [text for text in among if hide(text) == shown]


def _hider(project: Project, texts: Collection[str]) -> Hide:
    replacements = {name: f"[host {number}]" for name, number in hosts_in(project, texts).items()}
    if replacements:
        # A host called "gpu" must not spoil a lane called "gpu-a100": these names stand for themselves.
        replacements |= {name: name for name in _public_names(project)}
    longest_first = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    whole_names = re.compile(rf"(?<![^\W_])(?:{longest_first})(?![^\W_])")

    def hide(text: str) -> str:
        if ELLIPSIS in text:
            text = CUT_WORD.sub(lambda cut: cut[0] if cut[1].isalpha() else ELLIPSIS, text)
        if "@" in text:
            text = ADDRESS.sub(HIDDEN, text)
        if replacements:
            text = whole_names.sub(lambda found: replacements[found[0]], text)
        return text

    return hide


def _public_names(project: Project) -> list[str]:
    return [settings.SITE_URL, site_host(), project.slug, project.name, *project.lanes.values_list("name", flat=True)]
