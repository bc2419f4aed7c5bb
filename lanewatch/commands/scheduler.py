import argparse
import os


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(arguments: argparse.Namespace) -> int:
    os.environ.pop("DJANGO_SETTINGS_MODULE", None)  # tasks are sent by name, so Django need not be loaded

    from lanewatch.celery import app

    app.Beat(scheduler="celery.beat:Scheduler", quiet=True).run()  # in memory: there is nothing to remember
    return 0
