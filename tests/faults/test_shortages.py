"""A broker that is away or forgets, and a disk that fills."""

import shutil
import subprocess
from contextlib import ExitStack, suppress

import pytest
import redis

from tests.api import Api
from tests.faults.traffic import REPORT, assert_each_stored_once, uploading
from tests.served import Served, free_port, wait_until


@pytest.mark.skipif(not shutil.which("redis-server"), reason="Redis is not installed")
def test_uploads_outlast_a_flushed_and_a_killed_broker(tmp_path):
    port = free_port()
    with ExitStack() as running:

        def start_redis():
            command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
            process = running.enter_context(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL))
            running.callback(process.kill)
            return process

        broker = start_redis()
        with Served(env={"CELERY_BROKER_URL": f"redis://127.0.0.1:{port}/0"}) as served:
            api = Api("faults", served.create_project("faults"), served.url)
            with uploading(api, "cpu") as acknowledged:
                for fault in (redis.Redis("127.0.0.1", port).flushall, broker.kill):
                    fault()
                    enough = len(acknowledged) + 4
                    wait_until(lambda enough=enough: len(acknowledged) > enough)
            start_redis()
            assert_each_stored_once(api, "cpu", acknowledged)


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", tmp_path], capture_output=True).returncode:
        pytest.skip("only root can mount a small disk")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.slow
def test_a_full_disk_refuses_uploads_and_loses_none(small_disk):
    with Served(home=small_disk / "home") as served:
        api = Api("faults", served.create_project("faults"), served.url)
        with uploading(api, "cpu") as acknowledged:
            wait_until(lambda: len(acknowledged) > 2)
            with suppress(OSError), (small_disk / "filler").open("wb", 0) as filler:
                while filler.write(bytes(4096)):
                    pass
            wait_until(lambda: api.send(REPORT, lane="probe").status == 503)
            assert not served.is_healthy()
            (small_disk / "filler").unlink()
            before = len(acknowledged)
            wait_until(lambda: len(acknowledged) > before + 2)
        assert_each_stored_once(api, "cpu", acknowledged)
