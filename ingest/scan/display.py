"""A scan's results, for a terminal."""

from itertools import groupby

from rich.console import Console
from rich.text import Text

from ingest.scan.history import Event
from ingest.scan.snapshot import Snapshot

COLOURS = {"excluded": "red", "returned": "green", "dropped": "dim", "timeout": "yellow"}


def _line(page: Console, *parts: str | tuple[str, str]) -> None:
    """Prints text and (text, style) pairs. Control characters in a repository's text never reach the terminal."""
    pairs = ((part, "") if isinstance(part, str) else part for part in parts)
    page.print(Text.assemble(*(("".join(filter(str.isprintable, text)), style) for text, style in pairs)))


def snapshot(page: Console, found: Snapshot, flag: str, commit: str) -> None:
    count = len(found.excluded)
    _line(page, (f"{flag} excludes {count or 'no'} test{'' if count == 1 else 's'} at {commit[:12]}", "bold"))
    width = max((len(each.test) for each in found.excluded), default=0)
    for file, exclusions in groupby(found.excluded, lambda each: each.file):
        page.line()
        _line(page, (file, "cyan"))
        for each in exclusions:
            _line(page, (f"{each.line:>6}  ", "dim"), f"{each.test:<{width}}  ", (each.condition, "dim"))
    if found.unresolved:
        page.line()
        _line(page, (f"Unresolved, and not counted above: {len(found.unresolved)}", "bold"))
    for doubt in found.unresolved:
        test, condition = doubt.test and f"{doubt.test}: ", doubt.condition and f"  {doubt.condition}"
        _line(page, (f"  {doubt.file}:{doubt.line}  ", "cyan"), test, doubt.reason, (condition, "dim"))


def history(page: Console, events: list[Event]) -> None:
    for _, group in groupby((event for event in events if event.change in COLOURS), lambda event: event.commit):
        alike: dict[tuple[object, ...], list[Event]] = {}
        for event in sorted(group, key=lambda event: list(COLOURS).index(event.change)):
            named = event.change != "timeout" and event.test
            alike.setdefault((named, event.file, event.line, event.old, event.new), []).append(event)
        _line(page, (f"{event.at[:10]} {event.commit[:12]} ", "cyan"), (event.subject, "bold"))
        for event, *others in alike.values():  # one edit to a wrapper can change a thousand limits
            more = f" and {len(others)} more" if others else ""
            limits = f"  {_seconds(event.old)} -> {_seconds(event.new)}" if event.change == "timeout" else ""
            change = f"  {event.change:<9}", COLOURS[event.change]
            _line(page, change, event.test, more, limits, (f"  {event.file}:{event.line}", "dim"))
        page.line()


def _seconds(limit: float | None) -> str:
    return "default" if limit is None else f"{limit:g} s"
