import argparse
from pathlib import Path

from lanewatch.runtime import django_ready


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a file that `lanewatch backup` wrote")


def run(arguments: argparse.Namespace) -> int:
    with django_ready(migrated=False):
        from lanewatch.stack.dumps import restore

        restore(arguments.file)
    print(f"Restored {arguments.file}")
    return 0
