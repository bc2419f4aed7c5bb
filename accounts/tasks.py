"""The Celery job that the clock starts."""

from celery import shared_task
from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from accounts.grants import end_unconfirmed_grants
from accounts.models import CacheEntry


@shared_task
def drop_expired() -> None:
    """Each sign-in through a provider leaves a session behind, and so does each that is begun and never finished."""
    end_unconfirmed_grants()
    SessionStore.clear_expired()
    CacheEntry.objects.filter(expires__lt=timezone.now()).delete()
