"""The commands that build lists and names. Any other command that writes a variable makes it unknown."""

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import reduce

from ingest.scan.guards import ALWAYS, NEVER, both, either, follows_flag, without
from ingest.scan.scope import Scope
from ingest.scan.syntax import Word
from ingest.scan.values import UNKNOWN, Shortened, Value, lost, merge, only_when, plain, split, unsettled

Words = Sequence[Word]
_RESPELLINGS: dict[str, Callable[[str], str]] = {"TOLOWER": str.lower, "TOUPPER": str.upper, "STRIP": str.strip}
_FILE_PARTS: dict[str, Callable[[str], str]] = {
    "NAME": posixpath.basename,
    "NAME_WE": lambda path: posixpath.basename(path).split(".")[0],
    "NAME_WLE": lambda path: posixpath.splitext(posixpath.basename(path))[0],
    "DIRECTORY": posixpath.dirname,
    "PATH": posixpath.dirname,
}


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
        _rewrite(scope, name, scope.get(name), lambda text: text + extra if after else extra + text)
    elif action == "TRANSFORM" and len(rest) == 3 and rest[0].text == "REPLACE":
        _rewrite(scope, name, scope.get(name), _replacer(scope.text(rest[1]), scope.text(rest[2])))
    elif action in ("LENGTH", "GET", "JOIN", "SUBLIST"):
        _rewrite(scope, scope.text(rest[-1]), scope.get(name), None)
    elif action not in ("SORT", "REVERSE", "REMOVE_DUPLICATES"):
        _rewrite(scope, name, scope.get(name), None)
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
        _rewrite(scope, name, value, None)
    else:
        matches = re.compile(pattern).search
        _remove(scope, name, plain(*(text for text, *_ in value if UNKNOWN in text or bool(matches(text)) == exclude)))
        scope.tree.filtered_by_flag |= follows_flag(scope.guard)


def _rewrite(scope: Scope, name: str, value: Value, change: Callable[[str], str] | None) -> None:
    """Assigns each item changed. If the change is not understood, an unknown that depends on the flag as they did."""
    if change:
        changed = [(text if UNKNOWN in text else change(text), guard, why) for text, guard, why in value]
        scope.assign(name, split(changed))
    else:
        traces = [(f"{UNKNOWN}part of {name}", guard, why) for _, guard, why in value if follows_flag(guard)]
        scope.assign(name, (*lost(name), *traces[:1]))


def _replacer(pattern: str, replacement: str) -> Callable[[str], str] | None:
    if UNKNOWN in pattern:
        return None
    template = re.sub(r"\\(\d)", r"\\g<\1>", replacement)
    expression = re.compile(pattern)
    return lambda text: expression.sub(
        lambda match: match.expand(template) if match[0] or not match.start() else "", text
    )


def string(scope: Scope, words: Words) -> None:
    match [word.text for word in words[:2]]:
        case "REPLACE", _:
            old, new = (";".join(item[0] for item in scope.expand(word)) for word in words[1:3])
            by_item = ";" not in old and UNKNOWN not in old and len(words) == 5 and words[4].quoted
            value = scope.items(words[4:])
            fits = by_item or (len(value) == 1 and UNKNOWN not in old)
            _rewrite(scope, scope.text(words[3]), value, (lambda text: text.replace(old, new)) if fits else None)
        case "REGEX", "REPLACE":
            pattern, value = scope.text(words[2]), scope.items(words[5:])
            # On a whole list, an anchor or a wildcard reaches across items.
            by_item = words[5].quoted and not re.search(r"[$^]|(?<!\\)\.[*+]", pattern)
            change = _replacer(pattern, scope.text(words[3])) if len(value) == 1 or by_item else None
            _rewrite(scope, scope.text(words[4]), value, change)
        case ("TOLOWER" | "TOUPPER" | "STRIP") as action, _:
            _rewrite(scope, scope.text(words[2]), scope.expand(words[1]), _RESPELLINGS[action])
        case ("APPEND" | "CONCAT") as action, name:
            start = f"${{{name}}}" if action == "APPEND" else ""
            joined = Word(start + "".join(word.text for word in words[2:]), True)
            scope.assign(scope.text(words[1]), scope.expand(joined))
        case _:
            forget(scope, words[1:])


def get_filename_component(scope: Scope, words: Words) -> None:
    change = scope.path if words[2].text in ("ABSOLUTE", "REALPATH") else _FILE_PARTS.get(words[2].text)
    _rewrite(scope, scope.text(words[0]), scope.expand(words[1]), change)


def file(scope: Scope, words: Words) -> None:
    action = words[0].text
    if action in ("GLOB", "GLOB_RECURSE"):
        scope.assign(scope.text(words[1]), _glob(scope, words[2:], recurse=action == "GLOB_RECURSE"))
    elif action == "STRINGS" and len(words) == 3 and scope.has_file(path := scope.path(scope.text(words[1]))):
        scope.assign(scope.text(words[2]), plain(*filter(None, scope.tree.lines(path))))
    elif action == "RELATIVE_PATH" and UNKNOWN not in (start := scope.text(words[2])):
        _rewrite(scope, scope.text(words[1]), scope.expand(words[3]), lambda path: _relative(path, start))
    else:
        forget(scope, words[1:])


def _relative(path: str, start: str) -> str:
    return path[len(start) + 1 :] if path.startswith(f"{start}/") else posixpath.relpath(path, start)


def _glob(scope: Scope, words: Words, recurse: bool) -> Value:
    found: Value = ()
    start, folders = "", True
    items = iter(scope.items(words))
    for text, guard, why in items:
        if text == "RELATIVE":
            start = next(items)[0]
        elif text == "LIST_DIRECTORIES":
            folders = next(items)[0].upper() in ("TRUE", "ON")
        elif text not in ("CONFIGURE_DEPENDS", "FOLLOW_SYMLINKS"):
            paths = scope.glob(text, recurse)
            if paths is None or UNKNOWN in start:
                found += only_when(unsettled(text), guard, why)
            else:
                paths = paths if folders else [path for path in paths if path in scope.tree.objects]
                found += only_when(plain(*(_relative(path, start) if start else path for path in paths)), guard, why)
    return found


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
    "string": string,
    "file": file,
    "get_filename_component": get_filename_component,
    "cmake_parse_arguments": parse_arguments,
    "project": project,
    "math": lambda scope, words: forget(scope, words[1:2]),
    **dict.fromkeys(("execute_process", "cmake_path", "try_compile", "try_run"), forget),
    **dict.fromkeys(
        ("get_property", "get_target_property", "get_directory_property", "find_program", "find_library", "find_path"),
        lambda scope, words: forget(scope, words[:1]),
    ),
}
