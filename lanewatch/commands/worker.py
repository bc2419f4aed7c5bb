import argparse
import gc
import os
import warnings

from lanewatch.runtime import leave_working_folder, use_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--processes", type=int, default=2, help="jobs at a time (default: %(default)s)")


def run(arguments: argparse.Namespace) -> int:
    leave_working_folder()
    use_settings()  # before the app is made: that is when Celery looks for Django
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks would load every view

    from celery.exceptions import SecurityWarning

    from lanewatch.celery import app

    warnings.simplefilter("ignore", SecurityWarning)  # about root, which matters with pickle; messages are JSON
    gc.set_threshold(50_000)  # parsing makes many objects and no cycles
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    pool = "solo" if arguments.processes == 1 else "prefork"
    app.start(["--quiet", "worker", f"--pool={pool}", f"--concurrency={arguments.processes}", *quiet])
    return 0
