"""The `lanewatch` command. Only the chosen subcommand is imported, so that each starts at once."""

import argparse
import gc
import sys
from importlib import import_module

from lanewatch.errors import CommandError
from lanewatch_client.cli import COMMANDS as CLIENT_COMMANDS

# Each module has `add_arguments(parser)` and `run(arguments) -> exit code`.
COMMANDS = {
    "serve": ("lanewatch.commands.serve", "run the database, web server, worker and scheduler on this machine"),
    "project": ("lanewatch.commands.project", "create a project and print its token"),
    "rebuild": ("lanewatch.commands.rebuild", "work out a project's findings again from its stored results"),
    "account": ("lanewatch.commands.account", "print a link that lets someone back into an account"),
    "report": ("lanewatch.commands.report", "write this week's email to a file without sending it"),
    **CLIENT_COMMANDS,
    "import": ("lanewatch.commands.importing", "send the history that CI already has"),
    "inspect": ("lanewatch.commands.inspect", "show what Lanewatch reads in a report"),
    "scan": ("lanewatch.commands.scan", "list the tests that a CMake flag excludes or a change drops, from git"),
    "demo": ("lanewatch.commands.demo", "add a public project with simulated results"),
    "backup": ("lanewatch.commands.backup", "write the whole database to a file"),
    "restore": ("lanewatch.commands.restore", "read a backup into an empty database"),
    "migrate": ("lanewatch.commands.migrate", "create or update the database's tables"),
    "web": ("lanewatch.commands.web", "run only the web server"),
    "worker": ("lanewatch.commands.worker", "run only a worker"),
    "scheduler": ("lanewatch.commands.scheduler", "run only the scheduler"),
}


def main() -> int:
    gc.set_threshold(50_000)  # starting up and parsing make many objects and few cycles
    parser = argparse.ArgumentParser(prog="lanewatch", description="Test-results analytics for C++/CUDA projects.")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (module, summary) in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if sys.argv[1:2] == [name]:
            command = import_module(module)
            command.add_arguments(subparser)
            subparser.set_defaults(handler=command.run)
    arguments = parser.parse_args()
    try:
        return int(arguments.handler(arguments))
    except CommandError as error:
        print(error, file=sys.stderr)
        return 1
