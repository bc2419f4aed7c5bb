"""A command per role, sharing PostgreSQL and Redis but no folder."""

import shutil
import subprocess
from contextlib import ExitStack, closing
from urllib.parse import quote

import pytest

from lanewatch.stack.cluster import Cluster
from tests.api import Api
from tests.reports import ONE_OF_EACH
from tests.served import LANEWATCH, Served, free_port, wait_until


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("redis-server"), reason="Redis is not installed")
def test_uploads_outlast_a_missing_broker_and_two_workers_store_each_once(tmp_path):
    cluster, redis_port = Cluster(tmp_path), free_port()
    env = {
        "DATABASE_URL": f"postgres://lanewatch@/lanewatch?host={quote(str(cluster.socket_folder()))}",
        "CELERY_BROKER_URL": f"redis://127.0.0.1:{redis_port}/0",
        "LANEWATCH_SECRET_KEY": "the same on every machine",
    }
    with cluster.in_use(), closing(Served(env=env)) as site, ExitStack() as running:

        def start(*command):
            home = tmp_path / f"machine-{len(list(tmp_path.iterdir()))}"
            home.mkdir()
            process = subprocess.Popen(command, cwd=home, env={**site.env, "LANEWATCH_HOME": str(home)})
            running.enter_context(process)
            running.callback(process.terminate)

        assert site.run("migrate").returncode == 0
        start(*LANEWATCH, "web", "--port", str(site.port))
        api = Api("blas", site.create_project("blas"), site.url)
        wait_until(site.is_healthy)
        api.upload(ONE_OF_EACH, commit="abc0")

        start("redis-server", "--bind", "127.0.0.1", "--port", str(redis_port), "--save", "")
        start(*LANEWATCH, "scheduler")
        start(*LANEWATCH, "worker")
        start(*LANEWATCH, "worker", "--processes", "1")
        wait_until(lambda: api.commits() == ["abc0"])  # only the scheduler's sweep can find it
        for number in range(1, 10):
            api.upload(ONE_OF_EACH, commit=f"abc{number}")
        api.settle()
        assert api.commits() == [f"abc{number}" for number in range(10)]
    assert list(tmp_path.glob("machine-*/postgres")) == []
