"""An if() condition to the guard under which it holds."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any

from ingest.scan.guards import ALWAYS, FLAG, NEVER, UNSEEN, Guard, both, bounded, either, follows_flag, unknown, without
from ingest.scan.scope import Scope
from ingest.scan.syntax import Command, Word
from ingest.scan.values import UNKNOWN, Site, Value, plain, spellings, unsettled

_TRUE = re.compile(r"ON|YES|TRUE|Y|[-+]?[\d.]*[1-9][\d.]*", re.IGNORECASE)
_FALSE = re.compile(r"|0|OFF|NO|FALSE|N|IGNORE|(.*-)?NOTFOUND", re.IGNORECASE)
_ORDERS = {"EQUAL": operator.eq, "LESS": operator.lt, "GREATER": operator.gt}
_ORDERS |= {"LESS_EQUAL": operator.le, "GREATER_EQUAL": operator.ge}
_COMPARISONS: dict[str, Callable[[str, str], object]] = {
    "STREQUAL": operator.eq,
    "MATCHES": lambda text, pattern: re.search(pattern, text),
}

Term = tuple[Any, ...]  # an operator and its operands


def truth(text: str) -> Guard:
    if UNKNOWN in text:
        return unknown(text)
    return NEVER if _FALSE.fullmatch(text) else ALWAYS


@lru_cache(10_000)
def _parse(command: Command) -> Term:
    words = list(reversed(command.words))

    def take(*keywords: str) -> str:
        return words.pop().text if words and not words[-1].quoted and words[-1].text in keywords else ""

    def chain() -> Term:
        terms, joints = [single()], []
        while joint := take("AND", "OR"):
            joints.append(joint)
            terms.append(single())
        # CMake gives AND and OR one precedence, and joins neighbours in pairs until one term is left.
        while joints:
            pairs = [(joints[at], terms[at], terms[at + 1]) for at in range(0, len(joints), 2)]
            terms, joints = [*pairs, *terms[2 * len(pairs) :]], joints[1::2]
        return terms[0]

    def single() -> Term:
        if take("NOT"):
            return "NOT", single()
        if take("("):
            term = chain()
            take(")")
            return term
        own = []
        while words and (words[-1].quoted or words[-1].text not in ("AND", "OR", ")")):
            own.append(words.pop())
        return "TEST", *own

    term = chain()
    return ("TEST", *command.words, *command.words) if words else term


class Condition:
    def __init__(self, scope: Scope, command: Command) -> None:
        self.scope = scope
        self.cause: Site | None = None  # where the flag put a name on a skip list
        self.guard = bounded(self._term(_parse(command)))

    def _term(self, term: Term) -> Guard:
        match term:
            case "NOT", inner:
                return without(ALWAYS, self._term(inner))
            case "AND", left, right:
                return both(self._term(left), self._term(right))
            case "OR", left, right:
                return either(self._term(left), self._term(right))
            case _, word:
                return self._truth(word)
            case _, Word("DEFINED"), word:
                return self._defined(self.scope.text(word))
            case _, Word("EXISTS"), word:
                path = self.scope.text(word)
                if (found := self.scope.glob(path)) is not None:
                    # What git lacks may still be generated, or in a submodule.
                    return ALWAYS if found else both(UNSEEN, unknown(path))
            case _, left, Word("IN_LIST"), right:
                return self._compare(self._operand(left, True), "STREQUAL", self.scope.get(self.scope.text(right)))
            case _, left, Word(relation), right:
                looks_like_variable = right.text.isupper() and "_" in right.text
                return self._compare(self._operand(left, True), relation, self._operand(right, looks_like_variable))
        return unknown(" ".join(item[0] for item in self.scope.items(term[1:])))

    def _truth(self, word: Word) -> Guard:
        result = NEVER
        for text, guard, _ in spellings(self.scope.expand(word)) or unsettled(word.text):
            if UNKNOWN in text or _TRUE.fullmatch(text) or _FALSE.fullmatch(text):
                holds = truth(text)
            elif ";" in text:
                holds = unknown(text)  # a list that spells a condition
            elif word.quoted:
                holds = NEVER
            else:
                holds = reduce(either, (both(when, truth(part)) for part, when, _ in self.scope.get(text)), NEVER)
            result = either(result, both(guard, holds))
        return result

    def _defined(self, name: str) -> Guard:
        maybe = unknown(f"DEFINED {name}")
        if name == self.scope.flag:
            return either(FLAG, maybe)
        guards = (both(guard, maybe) if UNKNOWN in text else guard for text, guard, _ in self.scope.get(name))
        return reduce(either, guards, NEVER)

    def _operand(self, word: Word, may_be_unset: bool) -> Value:
        value = self.scope.expand(word)
        if not word.quoted and len(value) == 1:
            name = value[0][0]
            if may_be_unset and name == word.text and name.isidentifier():
                value = self.scope.get(name)
            elif self.scope.find(name) is not None:  # the word stands for itself wherever it is no variable
                unset = unsettled(name)[0][0]
                value = tuple((name if text == unset else text, when, why) for text, when, why in self.scope.get(name))
        return spellings(value) or unsettled(word.text)

    def _compare(self, left: Value, relation: str, right: Value) -> Guard:
        result = NEVER
        for one, first, why in left:
            for other, second, by in right:
                if holds := _related(one, relation, other):
                    result = either(result, both(holds, both(first, second)))
                    if follows_flag(both(first, second)):
                        self.cause = self.cause or by or why
        if relation == "MATCHES":
            for group in range(4):
                self.scope.put(f"CMAKE_MATCH_{group}", plain(f"{UNKNOWN}group {group} of {left[0][0]}"))
        return result


def _related(one: str, relation: str, other: str) -> Guard:
    try:
        if UNKNOWN not in one + other:
            if relation in _ORDERS:
                return ALWAYS if _ORDERS[relation](float(one), float(other)) else NEVER
            return ALWAYS if _COMPARISONS[relation](one, other) else NEVER
    except (KeyError, ValueError, re.error):
        pass
    return unknown(f"{one} {relation} {other}")
