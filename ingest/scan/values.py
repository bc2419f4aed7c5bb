"""A variable's value in every configuration at once: a list whose items each have a guard."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ingest.scan.guards import ALWAYS, NEVER, Guard, both, bounded, choose, follows_flag, needs_one_setting, without
from ingest.scan.syntax import Block

UNKNOWN = "\0"  # marks text that the files do not settle
LOST = f"{UNKNOWN}?"  # marks the outcome of a command that is not understood, as against a variable never set
MOST_SPELLINGS = 8  # a string with more possible forms than this is unknown


class Site(NamedTuple):
    """A command, and the condition on the flag under which it runs, if there is one."""

    within: Block
    offset: int
    condition: str = ""

    @property
    def line(self) -> int:
        return self.within.line + self.offset


# Text, when it is in the list, and the command that made that depend on the flag.
Item = tuple[str, Guard, Site | None]
Value = tuple[Item, ...]


def plain(*texts: str) -> Value:
    return tuple([(text, ALWAYS, None) for text in texts])


def unsettled(name: str) -> Value:
    return plain(f"{UNKNOWN}{name}{UNKNOWN}")


def lost(name: str) -> Value:
    return plain(f"{UNKNOWN}{name}{LOST}")


def blame(guard: Guard, outer: Site | None, inner: Site | None) -> Site | None:
    """Of two nested causes, the outer one if its guard settles the matter alone."""
    return outer if outer and follows_flag(guard) and (not inner or needs_one_setting(guard)) else inner


def within(value: Value, guard: Guard) -> Value:
    """The value as code under the guard sees it."""
    if guard == ALWAYS:
        return value
    seen = []
    for item in value:
        shared = choose(item[1], guard, NEVER)
        if shared:
            seen.append((item[0], ALWAYS, None) if shared == guard else item)
    return tuple(seen)


def only_when(value: Value, guard: Guard, cause: Site | None) -> Value:
    if guard == ALWAYS:
        return value
    return tuple([(text, kept, blame(guard, cause, why)) for text, own, why in value if (kept := both(guard, own))])


def merge(guard: Guard, cause: Site | None, new: Value, old: Value) -> Value:
    """The result of assigning under a guard. An item on both sides stays one item."""
    if guard == ALWAYS or new == old:
        return new
    merged = list(only_when(old, without(ALWAYS, guard), cause))
    places: dict[str, list[int]] = {}
    for place in reversed(range(len(merged))):
        places.setdefault(merged[place][0], []).append(place)
    earlier = {(text, own): why for text, own, why in old if why}
    for text, own, why in only_when(new, guard, cause):
        if not places.get(text):
            merged.append((text, own, earlier.get((text, own), why)))
        else:
            place = places[text].pop()
            joint = choose(guard, own, merged[place][1])
            merged[place] = text, joint, (merged[place][2] or why) if follows_flag(joint) else None
    return tuple([(text, bounded(own), why) for text, own, why in merged])


def spellings(value: Value) -> Value | None:
    """Each string that the whole value can be, or None if there are too many."""
    if len(value) == 1 and value[0][1] == ALWAYS:
        return value
    if all(item[1] == ALWAYS for item in value):
        return plain(";".join([item[0] for item in value]))
    forms = plain("")
    for text, own, why in value:
        longer = [(f"{start};{text}" if start else text, both(when, own), by or why) for start, when, by in forms]
        forms = tuple([form for form in longer + [(a, without(b, own), c) for a, b, c in forms] if form[1]])
        if len(forms) > MOST_SPELLINGS:
            return None
    return forms


def split(items: Iterable[Item]) -> Value:
    return tuple([(part, guard, why) for text, guard, why in items for part in text.split(";")])


@dataclass(eq=False)
class Shortened:
    """A list with removals still to apply. Hundreds in a row then cost one pass over it."""

    start: Value
    removals: Value

    @cached_property
    def value(self) -> Value:
        by_text: dict[str, list[Item]] = {}
        for removal in self.removals:
            by_text.setdefault(removal[0], []).append(removal)
        kept = []
        for item in self.start:
            for text, guard, cause in by_text.get(item[0], ()):
                settled = item[2] and needs_one_setting(item[1])
                item = text, without(item[1], guard), item[2] if settled else blame(guard, cause, item[2])
            if item[1]:
                kept.append(item)
        return tuple(kept)
