from celery import shared_task

from notify.codehost.working import work_off_due


@shared_task
def write_to_code_hosts() -> None:
    work_off_due()
