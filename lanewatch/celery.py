"""The Celery app. It is configured without Django, so that the scheduler need not load it."""

import logging.config
import os
import sys
from typing import Any

from celery import Celery
from celery.schedules import crontab
from celery.signals import setup_logging

from lanewatch.commands.worker import OUTGOING_QUEUE, QUICK_QUEUE
from lanewatch.home import folder
from lanewatch.logs import LOGGING

SWEEP_SECONDS = 5
CLOCK_SECONDS = 60
REPORT_SECONDS = 300


def _broker() -> dict[str, Any]:
    if url := os.environ.get("CELERY_BROKER_URL"):
        # An upload rings the workers, and must not wait for a broker that is away.
        impatient = {"max_retries": 0, "socket_connect_timeout": 1, "socket_timeout": 5}
        return {"broker_url": url, "broker_transport_options": impatient}
    queue = str(folder("queue"))
    return {
        "broker_url": "filesystem://localhost",
        "broker_transport": "lanewatch.stack.queue:Transport",
        "broker_transport_options": {
            "data_folder_in": queue,
            "data_folder_out": queue,
            "control_folder": queue,
            "polling_interval": 0.05,
        },
    }


def _every(schedule: int | crontab, task: str, expires: int) -> dict[str, Any]:
    return {"task": task, "schedule": schedule, "options": {"expires": expires}}


_search_path = list(sys.path)
app = Celery("lanewatch")
sys.path[:] = _search_path  # Celery puts the working folder first, where a user's own package could shadow ours
app.conf.update(
    **_broker(),
    # The database holds the work and a message only announces it, so losing one costs a sweep's delay at most.
    task_ignore_result=True,
    task_publish_retry=False,
    broker_connection_timeout=1,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    task_routes={"ingest.tasks.quick_work": {"queue": QUICK_QUEUE}, "notify.*": {"queue": OUTGOING_QUEUE}},
    beat_schedule={
        "sweep": _every(SWEEP_SECONDS, "ingest.tasks.work", expires=2 * SWEEP_SECONDS),
        "quick sweep": _every(SWEEP_SECONDS, "ingest.tasks.quick_work", expires=2 * SWEEP_SECONDS),
        "notifications": _every(SWEEP_SECONDS, "notify.rules.tasks.send_notifications", expires=SWEEP_SECONDS),
        "reports": _every(REPORT_SECONDS, "notify.tasks.send_reports", expires=REPORT_SECONDS),
        "code hosts": _every(SWEEP_SECONDS, "notify.codehost.tasks.write_to_code_hosts", expires=SWEEP_SECONDS),
        "clock": _every(CLOCK_SECONDS, "advice.tasks.watch_the_clock", expires=CLOCK_SECONDS),
        "old sign-ins": _every(crontab(minute=27), "accounts.tasks.drop_expired", expires=3600),
        "old events": _every(crontab(hour=3, minute=7), "advice.tasks.drop_events", expires=12 * 3600),
        "retention": _every(crontab(hour=3, minute=17), "ingest.tasks.apply_retention", expires=12 * 3600),
    },
)
app.set_default()  # the current app is per thread, and the web server has many
app.autodiscover_tasks()


@setup_logging.connect
def _use_our_log_format(**_: Any) -> None:
    logging.config.dictConfig(LOGGING)
