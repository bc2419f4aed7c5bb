import argparse

from lanewatch.runtime import django_ready


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(arguments: argparse.Namespace) -> int:
    with django_ready():
        from lanewatch.demo import load

        load()
    return 0
