"""Takes a source's runs through reading and dating to the server or, in a dry run, only to the tally."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import xxhash

from ingest.importers.dating import DatedRun, LaneOrder
from ingest.importers.found import Context, Finished, FoundRun, PassedOver, Source
from ingest.importers.reading import Reader
from ingest.importers.sending import Sender
from ingest.importers.tally import Tally
from ingest.importers.tree import stem_of
from lanewatch_client.console import say
from results.projects.slugs import lane_slug

A_COPY = "a copy of another run of this import"


def import_from(source: Source, sender: Sender | None, tally: Tally, scratch: Path) -> None:
    """Without a sender it is a dry run."""
    reader = Reader(scratch, tally.pass_over, parses_all=sender is None)
    orders: dict[str, LaneOrder] = defaultdict(LaneOrder)
    seen: set[tuple[str, str]] = set()

    def take(dated: DatedRun) -> None:
        found = dated.run.found
        key = found.run or _key_by_content(dated)
        if not found.run and (found.lane, key) in seen:
            tally.pass_over(PassedOver(found.origin, A_COPY))
            dated.run.packed.unlink()
            return
        seen.add((found.lane, key))
        if sender:
            sender.add(dated, key)
        else:
            tally.add(dated, key)
            dated.run.packed.unlink()

    context = Context(scratch, is_dry_run=sender is None, say=say, finished=sender.finished if sender else ())
    for found in source.find(context):
        if isinstance(found, PassedOver):
            tally.pass_over(found)
        elif isinstance(found, Finished):
            if sender:
                sender.note_finished(found.key)
        else:
            tally.show_progress(f"Reading {found.origin}")
            found = replace(found, lane=lane_slug(found.lane) or found.lane)
            if not _is_stored(found, sender) and (run := reader.read(found)):
                for dated in orders[found.lane].add(run):
                    take(dated)
    for order in orders.values():
        for dated in order.finish():
            take(dated)


def _is_stored(found: FoundRun, sender: Sender | None) -> bool:
    """A run that has no id of CI's is known only by its content."""
    return bool(sender and found.run and sender.has(found))


def _key_by_content(dated: DatedRun) -> str:
    """An id for a run that CI gave none. It stays the same when the run is moved, or packed into an archive.

    Two runs can write equal reports where those hold no time. So the date is part of it or, failing that, the name.
    """
    found = dated.run.found
    occasion = [dated.date.isoformat(), found.commit] if dated.date else map(stem_of, found.origin.split("/"))
    parts = [*occasion, *sorted(file.digest for file in dated.run.results)]
    return "import-" + xxhash.xxh3_64_hexdigest("\n".join(parts).encode(errors="replace"))
