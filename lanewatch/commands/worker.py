"""`lanewatch worker`: supervises some processes for any job, one for small uploads, and one for outgoing calls."""

import argparse
import logging.config
import os
import time
import warnings
from contextlib import closing

from lanewatch.logs import LOGGING
from lanewatch.runtime import leave_working_folder, use_settings
from lanewatch.stack.retiring import retire_when_grown
from lanewatch.stack.supervisor import Supervisor
from lanewatch.stopping import until_stopped

PROCESSES = 2
QUEUES = GENERAL_QUEUE, QUICK_QUEUE, OUTGOING_QUEUE = "celery", "quick", "outgoing"
OUTGOING_THREADS = 16  # they mostly wait for an answer
# A worker that has grown by more is replaced when idle. CI waits for the quick one, which so starts anew less often.
GROWTH_BYTES, QUICK_GROWTH_BYTES = 15 * 2**20, 40 * 2**20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--processes", type=int, default=PROCESSES, help="jobs at a time, small uploads aside (default: %(default)s)"
    )
    parser.add_argument("--queue", choices=QUEUES, help=argparse.SUPPRESS)  # for each process


def run(arguments: argparse.Namespace) -> int:
    if arguments.queue:
        return _consume(arguments.queue)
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
    supervisor.start("worker", "--queue", QUICK_QUEUE)
    supervisor.start("worker", "--queue", OUTGOING_QUEUE)


def _consume(queue: str) -> int:
    leave_working_folder()
    use_settings()  # before the app is made: that is when Celery looks for Django
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks would load every view

    from celery.exceptions import SecurityWarning
    from celery.signals import task_prerun, worker_ready
    from celery.worker.state import active_requests
    from django.db import close_old_connections

    from ingest.formats.secrets import without_credentials
    from lanewatch.celery import app

    if queue == QUICK_QUEUE:
        without_credentials("Loads the patterns, which the first report with a failure would otherwise wait for.")
    if queue == OUTGOING_QUEUE:
        pool, concurrency = "threads", OUTGOING_THREADS
    else:
        pool, concurrency = "solo", 1
        # Celery would connect to the database anew for each job, which costs more than a small upload does.
        app.conf["CELERY_DB_REUSE_MAX"] = 2**31
        task_prerun.connect(lambda **_: close_old_connections(), weak=False)
    warnings.simplefilter("ignore", SecurityWarning)  # about root, which matters with pickle; messages are JSON
    growth = QUICK_GROWTH_BYTES if queue == QUICK_QUEUE else GROWTH_BYTES
    worker_ready.connect(lambda **_: retire_when_grown(growth, active_requests), weak=False)
    # Not through Celery's command line, whose libraries take 12 MB in each process.
    worker = app.Worker(
        queues=[queue],
        pool_cls=pool,
        concurrency=concurrency,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return int(worker.exitcode or 0)
