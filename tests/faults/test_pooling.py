"""The whole stack behind PgBouncer in transaction mode, where each transaction may get another session."""

import os
import shutil
import subprocess
import urllib.request
from contextlib import closing, contextmanager

import psycopg2
import pytest

from tests.api import Api
from tests.faults.traffic import connect
from tests.reports import ONE_OF_EACH
from tests.served import Served, free_port, wait_until

PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
CONFIGURATION = """
[databases]
pooled = host=/proc/self/cwd user=lanewatch
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_round_robin = 1
"""
SESSIONS = 4
ADVISORY_LOCKS = """
    SELECT FROM pg_locks JOIN pg_database ON oid = database WHERE locktype = 'advisory' AND datname = 'pooled'
"""


@contextmanager
def pgbouncer(served, folder):
    """Gives the URL of a new database, in the PostgreSQL of `served`."""
    port = free_port()
    with connect(served) as direct:
        direct.cursor().execute("CREATE DATABASE pooled")
    # It refuses to run as root, so it runs as PostgreSQL does. It starts in the socket's folder, whose parents
    # are closed to that user.
    postgres = served.role("postgres")
    as_user = ["--user", postgres.username()] if os.geteuid() == 0 else []
    (folder / "pgbouncer.ini").write_text(CONFIGURATION.format(port=port))
    with subprocess.Popen([PGBOUNCER, "--quiet", *as_user, folder / "pgbouncer.ini"], cwd=postgres.cwd()) as pooler:
        try:
            url = f"postgres://lanewatch@127.0.0.1:{port}/pooled"
            wait_until(lambda: open_sessions(url), 20)
            yield url
        finally:
            pooler.kill()


def open_sessions(url):
    """Several at once, so that the pooler has several to hand round."""
    try:
        clients = [psycopg2.connect(url) for _ in range(SESSIONS)]
    except psycopg2.OperationalError:
        return False
    for client in clients:
        client.cursor().execute("SELECT")
    for client in clients:
        client.rollback()
        client.close()
    return True


@pytest.mark.slow
@pytest.mark.skipif(not PGBOUNCER, reason="PgBouncer is not installed")
def test_nothing_is_left_in_a_session(served, tmp_path):
    with pgbouncer(served, tmp_path) as url, Served(env={"DATABASE_URL": url}) as site:
        api = Api("pooled", site.create_project("pooled", "--public"), site.url)
        for day in range(3):
            api.run(day, ONE_OF_EACH, wait=1)
            api.settle(30)
        with urllib.request.urlopen(f"{site.url}/p/pooled/runs/?format=csv") as export:
            assert len(export.readlines()) == 1 + 3

        refused = site.run("backup", tmp_path / "backup")
        assert (refused.returncode, "PostgreSQL's own address" in refused.stderr) == (1, True)
        assert "Traceback" not in site.log
        with closing(psycopg2.connect(url)) as client:
            sql = client.cursor()
            wait_until(lambda: sql.execute(ADVISORY_LOCKS) or not sql.rowcount, 10)
