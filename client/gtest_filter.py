"""Writes gtest filters, which have no way to escape a character. The server's lists are written with it too."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

_SPECIAL = re.compile(r"[:*?\r\n-]")


def pattern(name: str) -> str:
    return _SPECIAL.sub("?", name)


def separable(names: Iterable[str], others: Collection[str]) -> list[str]:
    """The names whose patterns match none of the others."""

    def is_separable(name: str) -> bool:
        if not _SPECIAL.search(name):
            return True
        matcher = re.compile(".".join(map(re.escape, _SPECIAL.split(name))), re.DOTALL)
        return not any(map(matcher.fullmatch, others))

    return list(filter(is_separable, names))


def flag_file(excluded: Iterable[str], own_filter: str = "") -> str:
    """Empty when there is nothing to say, so that a filter given some other way still counts."""
    wanted, _, unwanted = own_filter.partition("-")
    negatives = ":".join(filter(None, [unwanted, *map(pattern, excluded)]))
    if not negatives:
        return f"--gtest_filter={wanted}\n" if wanted else ""
    return f"--gtest_filter={wanted or '*'}-{negatives}\n"
