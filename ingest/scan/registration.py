"""The commands that register tests and set their properties."""

from collections.abc import Callable

from ingest.scan.guards import UNSEEN, both
from ingest.scan.scope import Scope
from ingest.scan.values import Value, blame, only_when
from ingest.scan.variables import Words

PROPERTIES = ("DISABLED", "TIMEOUT")


def add_test(scope: Scope, words: Words) -> None:
    arguments = scope.arguments(words[:2])
    names = arguments[1] if arguments[0][0][0] == "NAME" else arguments[0]
    for name, guard, cause in only_when(names, scope.guard, scope.site):
        scope.registry.add(name, guard, cause)


def maybe_add_test(scope: Scope, names: Value) -> None:
    """Notes a name that was handed to code which may register it out of the scan's sight."""
    for name, guard, cause in only_when(names, scope.guard, scope.site):
        scope.registry.add(name, both(guard, UNSEEN), cause)


def _set(scope: Scope, tests: Value, name: str, value: Value) -> None:
    for test, listed, why in only_when(tests, scope.guard, scope.site):
        settings = tuple((text, both(listed, guard), blame(listed, why, by) or scope.site) for text, guard, by in value)
        scope.registry.settings[test, name] = scope.registry.settings.get((test, name), ()) + settings


def set_tests_properties(scope: Scope, words: Words) -> None:
    arguments = scope.arguments(words)
    texts = [argument[0][0] if argument else "" for argument in arguments]
    start = texts.index("PROPERTIES")
    for place in range(start + 1, len(texts) - 1):
        if texts[place] in PROPERTIES:
            _set(scope, sum(arguments[:start], ()), texts[place], arguments[place + 1])


def set_property(scope: Scope, words: Words) -> None:
    texts = [word.text for word in words]
    start = texts.index("PROPERTY")
    if texts[0] == "TEST" and texts[start + 1] in PROPERTIES:
        _set(scope, scope.items(words[1:start]), texts[start + 1], scope.items(words[start + 2 :]))
    elif texts[0] == "GLOBAL" and "test" in texts[start + 1].lower() and scope.find("ARGV0"):
        maybe_add_test(scope, scope.get("ARGV0"))  # a wrapper that queues its test for later


COMMANDS: dict[str, Callable[[Scope, Words], None]] = {
    "add_test": add_test,
    "set_tests_properties": set_tests_properties,
    "set_property": set_property,
}
