"""The commands that set variables and edit lists. One that is not understood makes its variable unknown."""

import re
from collections.abc import Callable, Sequence
from functools import reduce

from ingest.scan.guards import ALWAYS, NEVER, both, either, follows_flag, without
from ingest.scan.scope import Scope
from ingest.scan.syntax import Word
from ingest.scan.values import UNKNOWN, Shortened, Value, lost, merge, only_when, plain, split, unsettled

Words = Sequence[Word]


def set_(scope: Scope, words: Words) -> None:
    name, keywords = scope.text(words[0]), [word.text for word in words]
    if keywords[-1] == "PARENT_SCOPE":
        scope.assign_in_parent(name, scope.items(words[1:-1]))
    elif "CACHE" in keywords[1:]:
        end = keywords.index("CACHE", 1)
        value = scope.items(words[1:end])
        forced = keywords[-1] == "FORCE" or "INTERNAL" in keywords[end:]
        # A default is the user's to change. Only numbers are taken at their word, since they may be limits.
        if forced or ("BOOL" not in keywords and len(value) == 1 and value[0][0].isdigit() and int(value[0][0]) > 1):
            scope.assign(name, value)
            scope.lasting.add(name)
    else:
        scope.assign(name, scope.items(words[1:]))


def forget(scope: Scope, words: Words) -> None:
    """Makes unknown each variable that the words name."""
    for word in words:
        if not word.quoted and scope.find(name := scope.text(word)) is not None:
            scope.assign(name, lost(name))


def list_(scope: Scope, words: Words) -> None:
    action, name, rest = words[0].text, scope.text(words[1]), words[2:]
    if action == "REMOVE_ITEM":
        _remove(scope, name, scope.items(rest))
    elif action in ("APPEND", "PREPEND", "INSERT"):
        old = scope.find(name) or ()
        new = only_when(scope.items(rest[1:] if action == "INSERT" else rest), scope.guard, scope.site)
        scope.put(name, old + new if action == "APPEND" else new + old)
    elif action == "FILTER":
        _filter(scope, name, rest[0].text == "EXCLUDE", scope.text(rest[2]))
    elif action == "FIND":
        wanted = scope.text(rest[0])
        matches = [(place, item) for place, item in enumerate(scope.get(name)) if item[0] == wanted]
        found = tuple((str(place), item[1], item[2]) for place, item in matches[:1])
        anywhere = reduce(either, (item[1] for _, item in matches), NEVER)
        answer = merge(anywhere, found[0][2], plain(found[0][0]), plain("-1")) if found else plain("-1")
        scope.assign(scope.text(rest[1]), unsettled(f"{wanted} in {name}") if UNKNOWN in wanted else answer)
    elif action == "TRANSFORM" and len(rest) == 2 and rest[0].text in ("APPEND", "PREPEND"):
        extra, after = scope.text(rest[1]), rest[0].text == "APPEND"
        rewrite(scope, name, scope.get(name), lambda text: text + extra if after else extra + text)
    elif action == "TRANSFORM" and len(rest) == 3 and rest[0].text == "REPLACE":
        rewrite(scope, name, scope.get(name), replacer(scope.text(rest[1]), scope.text(rest[2])))
    elif action in ("LENGTH", "GET", "JOIN", "SUBLIST"):
        rewrite(scope, scope.text(rest[-1]), scope.get(name), None)
    elif action not in ("SORT", "REVERSE", "REMOVE_DUPLICATES"):
        rewrite(scope, name, scope.get(name), None)
        forget(scope, rest)


def _remove(scope: Scope, name: str, items: Value) -> None:
    removals = only_when(items, scope.guard, scope.site)
    old = scope.variables.get(name)
    if not isinstance(old, Shortened) or name not in scope.written:
        old = Shortened(scope.find(name) or unsettled(name), ())
    for text, guard, _ in removals:
        if follows_flag(guard) and "test" in name.lower() and UNKNOWN in text + "".join(item[0] for item in old.start):
            scope.registry.doubt(f"cannot tell all that is removed from {name}", scope.site, guard)
    scope.put(name, Shortened(old.start, old.removals + removals))


def _filter(scope: Scope, name: str, exclude: bool, pattern: str) -> None:
    value = scope.get(name)
    if UNKNOWN in pattern:
        if follows_flag(scope.guard):
            scope.registry.doubt(f"cannot tell the pattern that filters {name}", scope.site, scope.guard)
        rewrite(scope, name, value, None)
    else:
        matches = re.compile(pattern).search
        _remove(scope, name, plain(*(text for text, *_ in value if UNKNOWN in text or bool(matches(text)) == exclude)))
        scope.tree.filtered_by_flag |= follows_flag(scope.guard)


def rewrite(scope: Scope, name: str, value: Value, change: Callable[[str], str] | None) -> None:
    """Assigns each item changed. If the change is not understood, an unknown that depends on the flag as they did."""
    if change:
        changed = [(text if UNKNOWN in text else change(text), guard, why) for text, guard, why in value]
        scope.assign(name, split(changed))
    else:
        traces = [(f"{UNKNOWN}part of {name}", guard, why) for _, guard, why in value if follows_flag(guard)]
        scope.assign(name, (*lost(name), *traces[:1]))


def replacer(pattern: str, replacement: str) -> Callable[[str], str] | None:
    if UNKNOWN in pattern:
        return None
    template = re.sub(r"\\(\d)", r"\\g<\1>", replacement)
    expression = re.compile(pattern)
    return lambda text: expression.sub(
        lambda match: match.expand(template) if match[0] or not match.start() else "", text
    )


def parse_arguments(scope: Scope, words: Words) -> None:
    if words[0].text == "PARSE_ARGV":
        given, words = scope.get("ARGV")[int(scope.text(words[1])) :], words[2:]
    else:
        given = scope.items(words[4:])
    switches, single, several = ({item[0] for item in scope.expand(word)} for word in words[1:4])
    found: dict[str, Value] = dict.fromkeys(("UNPARSED_ARGUMENTS", *single, *several), ())
    found |= dict.fromkeys(switches, plain("FALSE"))
    keyword, room = "UNPARSED_ARGUMENTS", ALWAYS
    for item in given:
        if item[0] in switches:
            found[item[0]], keyword = merge(item[1], item[2], plain("TRUE"), found[item[0]]), "UNPARSED_ARGUMENTS"
        elif item[0] in found:
            keyword, room = item[0], ALWAYS
        elif keyword in single and not both(room, item[1]):
            found["UNPARSED_ARGUMENTS"] += (item,)
        else:
            found[keyword] += (item,)
            room = without(room, item[1])
    prefix = scope.text(words[0])
    for keyword, value in found.items():
        scope.assign(f"{prefix}_{keyword}", value)


def project(scope: Scope, words: Words) -> None:
    name = scope.text(words[0])
    scope.assign("PROJECT_NAME", plain(name))
    for variable in ("PROJECT_SOURCE_DIR", f"{name}_SOURCE_DIR"):
        scope.assign(variable, scope.get("CMAKE_CURRENT_SOURCE_DIR"))


COMMANDS: dict[str, Callable[[Scope, Words], None]] = {
    "set": set_,
    "unset": lambda scope, words: scope.assign(scope.text(words[0]), ()) if len(words) == 1 else None,
    "list": list_,
    "cmake_parse_arguments": parse_arguments,
    "project": project,
    "math": lambda scope, words: forget(scope, words[1:2]),
    **dict.fromkeys(("execute_process", "cmake_path", "try_compile", "try_run"), forget),
    **dict.fromkeys(
        ("get_property", "get_target_property", "get_directory_property", "find_program", "find_library", "find_path"),
        lambda scope, words: forget(scope, words[:1]),
    ),
}
