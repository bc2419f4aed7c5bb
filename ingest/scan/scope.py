"""The variables of one file or call, and the expansion of arguments."""

import posixpath
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from ingest.scan.guards import ALWAYS, NEVER, Guard, both, either
from ingest.scan.registry import Registry
from ingest.scan.syntax import Word
from ingest.scan.tree import ROOT, Tree
from ingest.scan.values import (
    MOST_SPELLINGS,
    UNKNOWN,
    Shortened,
    Site,
    Value,
    lost,
    merge,
    plain,
    spellings,
    split,
    unsettled,
    within,
)

LONGEST_TEXT = 1000
_PIECE = re.compile(r"\\.|\$(?:ENV|CACHE)?\{|\}|[^\\$}]+|.", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}

Template = tuple["str | Template", ...]  # text, and references whose names are templates too


@lru_cache(50_000)
def _template(text: str) -> tuple[Template, Value | None]:
    """A word's template and, if that holds no reference, its value."""
    stack: list[list[str | Template]] = [[]]
    for piece in _PIECE.findall(text):
        if piece[0] == "$" and piece[-1] == "{":
            stack.append(["ENV "] if piece == "$ENV{" else [])
        elif piece == "}" and len(stack) > 1:
            name = tuple(stack.pop())
            stack[-1].append(name)
        else:
            piece = _ESCAPES.get(piece[1:], piece[1:]) if piece[0] == "\\" else piece
            if stack[-1] and isinstance(last := stack[-1][-1], str):
                stack[-1][-1] = last + piece
            else:
                stack[-1].append(piece)
    parts = tuple(stack[0])
    texts = [part for part in parts if isinstance(part, str)]
    return parts, split(plain("".join(texts))) if len(texts) == len(parts) else None


class Scope:
    """Guards in a scope are relative to its start, so that its result can be reused under any caller's guard."""

    def __init__(self, tree: Tree, flag: str, outer: dict[str, Any], own: dict[str, Value]) -> None:
        self.tree, self.flag, self.outer = tree, flag, outer
        self.variables: dict[str, Any] = outer | own  # also functions and file versions, under other keys
        self.inputs: set[str] = set()  # the keys that were read before being written
        self.written = set(own)
        self.lasting: set[str] = set()  # functions and cache entries, which outlive every scope
        self.for_parent: dict[str, Value] = {}
        self.registry = Registry()
        self.subdirectories: list[Any] = []
        self.guard: Guard = ALWAYS  # of the running command
        self.site: Site

    def find(self, name: str) -> Value | None:
        if name not in self.written:
            self.inputs.add(name)
        value = self.variables.get(name)
        return value.value if type(value) is Shortened else value

    def get(self, name: str) -> Value:
        value = self.find(name)
        return unsettled(name) if value is None else within(value, self.guard)

    def put(self, name: str, value: Value | Shortened) -> None:
        """Stores a value that already allows for the guard. The flag keeps the setting that is being asked about."""
        if name != self.flag:
            self.variables[name] = value
            self.written.add(name)

    def assign(self, name: str, value: Value) -> None:
        if name not in self.tree.relevance.needed and self.guard != ALWAYS:
            value = lost(name)  # not worth following through branches
        elif self.guard != ALWAYS:
            old = self.find(name)
            value = merge(self.guard, self.site, value, unsettled(name) if old is None else old)
        self.put(name, value)

    def assign_in_parent(self, name: str, value: Value) -> None:
        if self.guard != ALWAYS:
            if name not in self.for_parent:
                self.inputs.add(name)
            old = self.for_parent.get(name, self.outer.get(name))
            old = old.value if isinstance(old, Shortened) else unsettled(name) if old is None else old
            value = merge(self.guard, self.site, value, old)
        self.for_parent[name] = value

    def expand(self, word: Word) -> Value:
        template, constant = _template(word.text)
        if constant and ";" not in word.text:
            return constant
        value = constant or self._fill(template)
        if value is None:
            return lost(word.text)
        if word.quoted or (len(value) == 1 and value[0][0]):
            return value
        return tuple([item for item in value if item[0]])

    def _fill(self, template: Template) -> Value | None:
        if len(template) == 1 and not isinstance(template[0], str):
            return self._reference(template[0])
        forms = plain("")
        for part in template:
            endings = plain(part) if isinstance(part, str) else spellings(self._reference(part))
            if endings is None:
                return None
            forms = tuple(
                (start + end, guard, why or by)
                for start, one, why in forms
                for end, other, by in endings
                if (guard := both(one, other)) and both(guard, self.guard)
            )
            if len(forms) > MOST_SPELLINGS or any(len(form[0]) > LONGEST_TEXT and UNKNOWN in form[0] for form in forms):
                return None
        return split(forms)

    def _reference(self, name: Template) -> Value:
        if len(name) == 1 and isinstance(name[0], str):
            return self.get(name[0])
        names = self._fill(name) or ()
        return self.get(names[0][0]) if len(names) == 1 else unsettled(str(name))

    def items(self, words: Iterable[Word]) -> Value:
        return tuple([item for word in words for item in self.expand(word)])

    def arguments(self, words: Iterable[Word]) -> tuple[Value, ...]:
        """A value per argument. Items that never occur together are one argument's alternatives."""
        arguments: list[Value] = []
        for word in words:
            value = _template(word.text)[1]
            if not value or len(value) > 1:
                value = self.expand(word)
            if len(value) == 1 or word.quoted:
                arguments.append(value)
                continue
            taken = ALWAYS
            for item in value:
                if both(taken, item[1]) == NEVER:
                    arguments[-1] += (item,)
                    taken = either(taken, item[1])
                else:
                    arguments.append((item,))
                    taken = item[1]
        return tuple(arguments)

    def text(self, word: Word) -> str:
        """A word that must be one string in every configuration, such as a variable's name."""
        value = self.expand(word)
        return value[0][0] if len(value) == 1 else UNKNOWN if value else ""

    def path(self, text: str) -> str:
        folder = self.get("CMAKE_CURRENT_SOURCE_DIR")
        return posixpath.normpath(posixpath.join(folder[0][0] if folder else ROOT, text))

    def has_file(self, path: str) -> bool:
        self.inputs.add(path)
        return self.tree.has(path)

    def glob(self, pattern: str, recurse: bool = False) -> list[str] | None:
        """None for a place outside the repository."""
        path = self.path(pattern)
        if UNKNOWN in path or not path.startswith(f"{ROOT}/"):
            return None
        key, found = self.tree.glob(path, recurse)
        self.inputs.add(key)
        return found
