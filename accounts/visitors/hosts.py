"""Finds which of a project's CI hosts a text may name.

Cloud runners get a new name for every job, so a project can have far too many hosts to load for each page. Each is
therefore filed under one keyword, and a page loads only the hosts whose keyword it holds.
"""

import re
from collections.abc import Iterable

from accounts.models import CiHost
from results.models import Project

WORD = re.compile(r"[^\W_]+")
SHORTEST_NAME = 3  # hiding every "1" or "ci" would leave little to read, and such a name tells nothing
# The "gpu-07" of "gpu-07.example.org", which tools print alone. A plain word, as in "build.example.org", is not one.
SHORT_FORM = re.compile(r"[a-z]+[\d-][\w-]*(?=\.)", re.IGNORECASE)


def rows_for(host: str) -> list[dict[str, str]]:
    """The `name` and `keyword` of each spelling of a host that is to be hidden."""
    names = [host]
    if short_form := SHORT_FORM.match(host):
        names.append(short_form[0])
    if "`" in host:  # no machine is called so, and hiding it could undo the code span that keeps a text from mentioning
        return []
    worth_hiding = [name for name in names if len(name) >= SHORTEST_NAME and WORD.search(name)]
    return [{"name": name, "keyword": _keyword(name)} for name in worth_hiding]


def hosts_in(project: Project, texts: Iterable[str]) -> dict[str, int]:
    """The id of each host that the texts may name, by its name."""
    words = set(WORD.findall(" ".join(texts)))
    return dict(CiHost.objects.filter(project=project, keyword__in=words).values_list("name", "id"))


def _keyword(name: str) -> str:
    """The word that other hosts are least likely to share: the longest of those with a digit, else the longest."""
    words: list[str] = WORD.findall(name)
    return max(words, key=lambda word: (not word.isalpha(), len(word)))
