"""Reads a CODEOWNERS file as GitHub or GitLab does, and finds the lines that decide a path's owners.

The `codeowners` library turns each pattern into a regular expression. Its reader of whole files is not used, since
it departs from both hosts: docs/owners.md has their rules.
"""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import re2
from codeowners import path_to_regex

from results.models import Codeowners

Host = Codeowners.Host

LONGEST_PATTERN = 1000
PATTERNS_A_SET = 1000  # RE2 matches a set in one pass, in memory that grows with the set
# A person or a team, one of GitLab's roles, or an email address.
OWNER = re.compile(r"(?<![\w@])(?:@@?\w(?:[\w./-]*[\w-])?|[\w.+%'-]{1,64}@[^\W_][\w-]*(?:\.[\w-]+)+)")
ENTRY = re.compile(r"(?P<pattern>(?:\\.|\S)+)\s*(?P<rest>.*)")
SECTION = re.compile(r"\^?\[(?P<name>[^\]]+)\]+(?:\[[^\]]*\])?(?P<rest>\s.*|)")
BROKEN_SECTION = re.compile(r"\^?\[[^\]]*")
INLINE_COMMENT = re.compile(r"(?:^|\s)#.*")
NOT_ON_GITHUB = re.compile(r"^!|^\\#|(?<!\\)\[")
CHARACTER_CLASS = re.compile(r"(?<!\\)\[(?P<negated>!|\\\^)?(?P<members>(?:\\.|[^\]])+)\]")
# How the library's expressions end: at the end of the path, or there or at the end of one of its folders.
AT_THE_END, AT_THE_END_OR_A_FOLDER = r"\Z", r"(?:\Z|/)"


class Line(NamedTuple):
    number: int
    section: str  # GitLab's, or ""
    pattern: str  # as written
    owners: list[str]


def host_of(path: str, text: str, said: str) -> str:
    """Only GitHub reads a file in .github, and only GitLab one in .gitlab or one with sections."""
    if path.startswith(".github/"):
        return Host.GITHUB
    if path.startswith(".gitlab/") or any(SECTION.fullmatch(line) for _, line in _numbered_lines(text)):
        return Host.GITLAB
    return said or Host.GITHUB


class CodeownersFile:
    def __init__(self, text: str, host: str) -> None:
        self._host = host
        self.lines: list[Line] = []
        self.skipped: list[int] = []  # the numbers of the lines that the host does not allow
        (self._read_as_gitlab if host == Host.GITLAB else self._read_as_github)(text)

    def deciding(self, path: str) -> list[Line]:
        """In each section the last line that matches, unless one of them excludes the path."""
        matching = sorted(places[found] for patterns, places in self._sets for found in patterns.Match(path) or ())
        by_section: dict[str, Line] = {}
        for line in (self.lines[place] for place in matching):
            earlier = by_section.get(line.section.lower())
            if not (earlier and earlier.pattern.startswith("!")):
                by_section[line.section.lower()] = line
        return list(by_section.values())

    def _read_as_github(self, text: str) -> None:
        for number, line in _numbered_lines(text):
            pattern, rest = _pattern_and_rest(line)
            owners = INLINE_COMMENT.sub("", rest).split()
            if len(pattern) > LONGEST_PATTERN or NOT_ON_GITHUB.search(pattern) or not all(map(OWNER.fullmatch, owners)):
                self.skipped.append(number)
            else:
                self.lines.append(Line(number, "", pattern, owners))

    def _read_as_gitlab(self, text: str) -> None:
        section, default_owners = "", list[str]()
        for number, line in _numbered_lines(text):
            pattern, rest = _pattern_and_rest(line)
            if heading := SECTION.fullmatch(line):
                section, default_owners = heading["name"].strip(), OWNER.findall(heading["rest"])
            elif len(pattern) > LONGEST_PATTERN or BROKEN_SECTION.fullmatch(line):
                self.skipped.append(number)
            elif pattern.startswith("!"):
                self.lines.append(Line(number, section, pattern, []))
            else:
                self.lines.append(Line(number, section, pattern, OWNER.findall(rest) if rest else default_owners))

    @cached_property
    def _sets(self) -> list[tuple[Any, list[int]]]:
        """Each with the places of its patterns in `lines`."""
        expression_of = _gitlab_expression if self._host == Host.GITLAB else _github_expression
        options = re2.Options()
        options.log_errors, options.max_mem = False, 64 << 20
        sets = []
        for first in range(0, len(self.lines), PATTERNS_A_SET):
            patterns, places = re2.Set.SearchSet(options), []
            for place, line in enumerate(self.lines[first : first + PATTERNS_A_SET], first):
                with suppress(ValueError, re.error, re2.error):  # a pattern that makes no sense matches nothing
                    patterns.Add(expression_of(line.pattern))
                    places.append(place)
            patterns.Compile()
            sets.append((patterns, places))
        return sets


def _numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Without comments and blank lines."""
    lines = enumerate((line.strip() for line in io.StringIO(text, newline=None)), start=1)
    return ((number, line) for number, line in lines if line and not line.startswith("#"))


def _pattern_and_rest(line: str) -> tuple[str, str]:
    entry = ENTRY.match(line)
    return (entry["pattern"], entry["rest"]) if entry else (line, "")


def _github_expression(pattern: str) -> str:
    """RE2 spells the end of the text \\z."""
    expression = path_to_regex(pattern).pattern
    if expression.endswith(AT_THE_END_OR_A_FOLDER):
        return expression.removesuffix(AT_THE_END_OR_A_FOLDER) + r"(?:\z|/)"
    return expression.removesuffix(AT_THE_END) + r"\z" if expression.endswith(AT_THE_END) else expression


def _gitlab_expression(pattern: str) -> str:
    """There a pattern matches whole paths, at any depth unless it begins with a slash. A folder's ends with one."""
    glob = pattern.removeprefix("!")
    glob = glob if glob.startswith("/") else f"/**/{glob}"
    if glob.endswith("/"):
        glob += "**/*"
    elif glob.endswith("/**"):  # only `**/` reaches into folders
        glob = glob.removesuffix("*")
    expression = path_to_regex(glob).pattern.removesuffix(AT_THE_END_OR_A_FOLDER).removesuffix(AT_THE_END)
    return CHARACTER_CLASS.sub(_with_ranges, expression) + r"\z"


def _with_ranges(character_class: re.Match[str]) -> str:
    """The library takes the signs in `[a-c]` and `[!a]` for plain characters."""
    members = character_class["members"].replace(r"\-", "-")
    return f"[^/{members}]" if character_class["negated"] else f"[{members}]"
