from celery import shared_task

from results import retention
from results.models import Project


@shared_task
def apply_retention() -> None:
    for project in Project.objects.all():
        retention.apply(project)
