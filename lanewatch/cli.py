"""The `lanewatch` command. Only the chosen subcommand is imported, so that each starts at once."""

import argparse
import sys
from importlib import import_module

from lanewatch.errors import CommandError

# Each module has `add_arguments(parser)` and `run(arguments) -> exit code`.
COMMANDS = {
    "serve": ("lanewatch.commands.serve", "run the database, web server, worker and scheduler on this machine"),
    "project": ("lanewatch.commands.project", "create a project and print its token"),
    "inspect": ("lanewatch.commands.inspect", "show what Lanewatch reads in a report"),
    "scan": ("lanewatch.commands.scan", "list the tests that a CMake flag excludes, from a git repository"),
}


def main() -> int:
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
