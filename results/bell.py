import logging

from celery import signature
from django.db import transaction
from kombu.exceptions import KombuError

logger = logging.getLogger(__name__)


def ring() -> None:
    """Tells a worker that there is work, once the present transaction commits."""
    transaction.on_commit(ring_now)


def ring_now() -> None:
    try:
        signature("ingest.tasks.work").apply_async(retry=False)
    except (KombuError, OSError) as error:  # the work is in the database, where the next sweep finds it
        logger.warning("The broker is away: %s", error)
