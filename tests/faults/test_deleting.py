"""Deleting a project while CI goes on uploading to it."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from urllib.error import URLError

import pytest

from tests.api import Api
from tests.faults.traffic import connect
from tests.reports import gtest_xml
from tests.served import wait_until

DELETE = """
from lanewatch.runtime import django_ready
with django_ready():
    from ingest.deleting import delete_project
    from results.models import Project
    delete_project(Project.objects.get(slug="doomed"))
"""
MOST_UPLOADS = 300


@pytest.mark.slow
def test_a_project_is_deleted_while_its_reports_are_being_read(served):
    api = Api("doomed", served.create_project("doomed"), served.url)
    log_before, runs, statuses = len(served.log), count(), []

    def keep_uploading():
        while (run := next(runs)) < MOST_UPLOADS and 401 not in statuses:
            report = gtest_xml({f"Suite{run}.case{number}": "passed" for number in range(5000)})
            try:
                statuses.append(api.send(report, run=run, wait=1).status)
            except (
                URLError
            ):  # the server refuses a revoked token without reading the body, which urllib is still sending
                statuses.append(api.send(b"", run=run).status)

    with ThreadPoolExecutor(3) as senders:
        uploading = [senders.submit(keep_uploading) for _ in range(3)]
        wait_until(lambda: statuses)
        deleted = subprocess.run([sys.executable, "-c", DELETE], env=served.env, capture_output=True, text=True)
        assert deleted.stderr == ""
    assert [sender.exception() for sender in uploading] == [None] * 3
    assert {200, 401} <= set(statuses) <= {200, 401, 404}
    assert served.create_project("doomed")
    with connect(served) as connection:
        sql = connection.cursor()
        wait_until(lambda: sql.execute("SELECT FROM results_project WHERE deleted_at IS NOT NULL") or not sql.rowcount)
    assert "Traceback" not in served.log[log_before:]
