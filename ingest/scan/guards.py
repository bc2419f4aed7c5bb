"""Guards: the build configurations in which something holds, as binary decision diagrams.

A guard is a number, and equal guards are the same number, so "in no configuration" is `guard == NEVER`.
"""

import sys
from functools import cache, lru_cache
from itertools import count

Guard = int
NEVER, ALWAYS = 0, 1
MOST_PATHS = 200

_nodes = [(sys.maxsize, NEVER, NEVER), (sys.maxsize, ALWAYS, ALWAYS)]  # rank, if false, if true
_paths = [1, 1]
_ranks = count()


@cache
def _node(rank: int, low: Guard, high: Guard) -> Guard:
    if low == high:
        return low
    _nodes.append((rank, low, high))
    _paths.append(_paths[low] + _paths[high])
    return len(_nodes) - 1


@cache
def unknown(question: str) -> Guard:
    """Something that the files do not settle, such as an option's value."""
    return _node(next(_ranks), NEVER, ALWAYS)


FLAG = unknown("the flag is on")  # ranked first, so a guard that depends on it starts with it
UNSEEN = unknown("code that the scan cannot follow registers the test")


def _sides(guard: Guard, rank: int) -> tuple[Guard, Guard]:
    own, low, high = _nodes[guard]
    return (low, high) if own == rank else (guard, guard)


@lru_cache(100_000)
def choose(test: Guard, then: Guard, otherwise: Guard) -> Guard:
    if test == ALWAYS or then == otherwise:
        return then
    if test == NEVER:
        return otherwise
    rank = min(_nodes[test][0], _nodes[then][0], _nodes[otherwise][0])
    low, high = map(choose, _sides(test, rank), _sides(then, rank), _sides(otherwise, rank))
    return _node(rank, low, high)


def both(one: Guard, other: Guard) -> Guard:
    return choose(one, other, NEVER)


def either(one: Guard, other: Guard) -> Guard:
    return choose(one, ALWAYS, other)


def without(one: Guard, other: Guard) -> Guard:
    return choose(other, NEVER, one)


@lru_cache(50_000)
def given(guard: Guard, question: Guard, answer: bool) -> Guard:
    """What is left of a guard once one unknown is answered."""
    rank, low, high = _nodes[guard]
    if rank > _nodes[question][0]:
        return guard
    if rank == _nodes[question][0]:
        return high if answer else low
    return _node(rank, given(low, question, answer), given(high, question, answer))


def bounded(guard: Guard) -> Guard:
    """Replaces an intricate guard by an unknown of its own, keeping what the flag decides."""
    if _paths[guard] <= MOST_PATHS:
        return guard
    return _node(0, *map(bounded, _sides(guard, 0))) if follows_flag(guard) else unknown(f"guard {guard}")


def follows_flag(guard: Guard) -> bool:
    return _nodes[guard][0] == 0


def needs_one_setting(guard: Guard) -> bool:
    """Whether the guard can hold only with the flag on, or only with it off."""
    return NEVER in _sides(guard, 0)
