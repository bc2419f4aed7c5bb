import os
import stat
from contextlib import closing

import pytest

from lanewatch.errors import CommandError
from lanewatch.stack.cluster import Cluster
from lanewatch.stack.dumps import restore
from lanewatch.stack.programs import programs, programs_from
from tests.api import Api
from tests.coverage import lcov
from tests.reports import ONE_OF_EACH
from tests.served import Served
from tests.upgrade.access import sql

WAITING_TICKET = """
    INSERT INTO dashboards_ticket
        (project_id, key, state, asked_by, asked_at, due_at, not_before, failures, error, place, url, linked_entries)
    SELECT id, slug, 'waiting', 'ann', now(), now(), now(), 0, '', '', '', '{}' FROM results_project WHERE slug = 'kept'
"""


def test_round_trip_that_overwrites_nothing(served, tmp_path):
    token = served.create_project("kept")
    original = Api("kept", token, served.url)
    for day in range(4):
        original.run(day, ONE_OF_EACH)
    original.run(3, lcov({"src/a.cc": {1: 1, 2: 0}}))
    original.settle()
    original.post("quarantine/", lane="cpu", test="Gemm.Half", reason="flaky")
    original.settle()
    sql(served.home, WAITING_TICKET)
    backup, torn = tmp_path / "lanewatch.dump", tmp_path / "torn.dump"

    assert served.run("backup", backup).stderr == ""
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert "never replaces a file" in served.run("backup", backup).stderr
    assert "already holds" in served.run("restore", backup).stderr
    torn.write_bytes(backup.read_bytes()[:-200])

    with Served() as other:
        assert other.run("restore", torn).returncode == 1
        assert "nothing to back up" in other.run("backup", tmp_path / "empty.dump").stderr
        assert other.run("restore", backup).stderr == ""
        # The host may have it by now, so it must be looked for before it is opened.
        assert sql(other.home, "SELECT first_tried_at = asked_at FROM dashboards_ticket WHERE key = 'kept'") == [
            (True,)
        ]
        restored = Api("kept", token, other.url)
        newest = f"runs/{original.list('runs/')[0]['id']}/"
        of_the_run = f"{newest}results/", f"{newest}coverage/"
        for path in ("runs/", *of_the_run, "findings/", "recommendations/", "quarantine/", "decisions/"):
            assert restored.list(path) == original.list(path) != []
        restored.run(5, ONE_OF_EACH, wait=1)
        assert len(restored.list("runs/")) == 5


@pytest.mark.slow
def test_a_backup_from_postgresql_17_restores_into_the_machines_own(tmp_path):
    try:
        seventeen = programs(17)
    except CommandError as trouble:
        pytest.skip(str(trouble))
    if programs() == programs_from(17, "postgres"):
        pytest.skip("needs a machine whose own PostgreSQL is older than 17")
    backup = tmp_path / "lanewatch.dump"
    with closing(Served(env={"PATH": f"{seventeen}:{os.environ['PATH']}"})) as newer:
        newer.create_project("kept")
        assert newer.run("backup", backup).stderr == ""
        assert (newer.home / "postgres/PG_VERSION").read_text() == "17\n"

    with closing(Served()) as older:
        assert older.run("restore", backup).stderr == ""
        assert int((older.home / "postgres/PG_VERSION").read_text()) < 17
        with Cluster(older.home).in_use():
            assert sql(older.home, "SELECT slug FROM results_project") == [("kept",)]


@pytest.mark.parametrize(("content", "complaint"), [(None, "Cannot read"), (b"", "is not a"), (b"<xml/>", "is not a")])
def test_a_file_that_is_no_backup_is_named_as_such(db, tmp_path, content, complaint):
    file = tmp_path / "lanewatch.dump"
    if content is not None:
        file.write_bytes(content)
    with pytest.raises(CommandError, match=complaint):
        restore(file)
