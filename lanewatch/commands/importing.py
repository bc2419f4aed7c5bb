"""`lanewatch import`: sends the history that CI already has. A dry run needs no server."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from io import TextIOWrapper
from pathlib import Path
from tempfile import TemporaryDirectory

from ingest.importers import folders
from ingest.importers.found import Source, SourceError
from ingest.importers.running import import_from
from ingest.importers.sending import Sender, printable
from ingest.importers.sources import SOURCES
from ingest.importers.tally import Tally, findings_lines
from lanewatch_client import server
from lanewatch_client.console import ClientError, command, say
from lanewatch_client.stopping import Stopped

GO_ON = "What was sent is kept. Run the same command again to go on."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "path",
        nargs="?",
        metavar="PATH",
        help="a folder or archive whose children are runs, a Jenkins job's folder,"
        " or a GitHub or GitLab repository's address",
    )
    server.add_arguments(parser)
    parser.add_argument("--lane", help="the runs' CI configuration (default, for files: LANEWATCH_LANE)")
    parser.add_argument("--branch", help="the runs' branch; for a repository, the only one to import")
    parser.add_argument("--dry-run", action="store_true", help="show what would be imported, and send nothing")
    for module in (folders, *SOURCES):
        module.add_arguments(parser)


@command
def run(arguments: Namespace) -> int:
    try:
        source = next(filter(None, (module.source(arguments) for module in (*SOURCES, folders))), None)
        if not source:
            raise ClientError("Name a folder, an archive or a CI system to import from. --help lists them.")
        with TemporaryDirectory(prefix="lanewatch-") as scratch:
            if arguments.dry_run:
                return _try_out(source, Path(scratch))
            return _import(source, server.Server(arguments.url, arguments.project), Path(scratch))
    except SourceError as error:
        raise ClientError(str(error)) from error


def _try_out(source: Source, scratch: Path) -> int:
    tally = Tally()
    import_from(source, None, tally, scratch)
    _show(tally.lines("Would import"))
    return 0 if tally.runs else 1


def _import(source: Source, target: server.Server, scratch: Path) -> int:
    tally = Tally()
    sender = Sender(target, printable(source.name), tally)
    say(f"Importing {source.name}.")
    try:
        import_from(source, sender, tally, scratch)
        outcome = sender.finish()
    except (Stopped, ClientError, SourceError, OSError):
        if tally.runs:
            say(GO_ON)
        raise
    for refused in outcome["refused"]:
        tally.take_back(refused)
    _show(tally.lines("Imported"))
    if not outcome["runs"] and not tally.known and not sender.finished:
        return 1
    _show([*findings_lines(outcome), f"See {target.url}{outcome['page']}"])
    return 0


def _show(lines: Iterable[str]) -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal can show every name
    for line in lines:
        print(printable(line))
