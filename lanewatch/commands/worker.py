"""`lanewatch worker`: supervises some processes for any job, one for small uploads, and one for outgoing calls."""

import argparse
import logging.config
import os
import time
import warnings
from contextlib import closing

from lanewatch.logs import LOGGING
from lanewatch.runtime import leave_working_folder, use_settings
from lanewatch.stack.supervisor import Supervisor
from lanewatch.stopping import until_stopped

PROCESSES = 2
QUEUES = GENERAL_QUEUE, QUICK_QUEUE, OUTGOING_QUEUE = "celery", "quick", "outgoing"
OUTGOING_THREADS = 16  # they mostly wait for an answer
FRESH_QUICK_WORKER_BYTES = 160 * 2**20  # more than it needs with the patterns of credentials loaded


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--processes", type=int, default=PROCESSES, help="jobs at a time, small uploads aside (default: %(default)s)"
    )
    parser.add_argument("--queue", choices=QUEUES, help=argparse.SUPPRESS)  # for each process


def run(arguments: argparse.Namespace) -> int:
    if arguments.queue:
        _consume(arguments.queue)
        return 0
    logging.config.dictConfig(LOGGING)
    with until_stopped(), closing(Supervisor(None)) as supervisor:
        start_workers(supervisor, arguments.processes)
        while True:
            time.sleep(0.25)
            supervisor.revive_children()
    return 0


def start_workers(supervisor: Supervisor, processes: int = PROCESSES) -> None:
    """Not Celery's pool: it can hang when an idle member is killed, and keeps no member for one queue."""
    for _ in range(processes):
        supervisor.start("worker", "--queue", GENERAL_QUEUE)
    supervisor.start("worker", "--queue", QUICK_QUEUE, fresh_bytes=FRESH_QUICK_WORKER_BYTES)
    supervisor.start("worker", "--queue", OUTGOING_QUEUE)


def _consume(queue: str) -> None:
    leave_working_folder()
    use_settings()  # before the app is made: that is when Celery looks for Django
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks would load every view

    from celery.exceptions import SecurityWarning
    from celery.signals import task_prerun
    from django.db import close_old_connections

    from ingest.formats.secrets import without_credentials
    from lanewatch.celery import app

    if queue == QUICK_QUEUE:
        without_credentials("Loads the patterns, which the first report with a failure would otherwise wait for.")
    if queue == OUTGOING_QUEUE:
        pool = ["--pool=threads", f"--concurrency={OUTGOING_THREADS}"]
    else:
        pool = ["--pool=solo", "--concurrency=1"]
        # Celery would connect to the database anew for each job, which costs more than a small upload does.
        app.conf["CELERY_DB_REUSE_MAX"] = 2**31
        task_prerun.connect(lambda **_: close_old_connections(), weak=False)
    warnings.simplefilter("ignore", SecurityWarning)  # about root, which matters with pickle; messages are JSON
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", *pool, f"--queues={queue}", *quiet])
