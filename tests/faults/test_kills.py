"""`kill -9` in the middle of ingest."""

import pytest

from tests.api import Api
from tests.faults.traffic import assert_each_stored_once, uploading
from tests.marks import slow
from tests.reports import gtest_xml
from tests.served import Served, wait_until

# Stands in for a bug in a C library, which no file is known to cause.
CRASH_ON_POISON = """
import os, signal
from results.identity import naming

identify = naming.identify
naming.identify = lambda runner, name: (
    os.kill(os.getpid(), signal.SIGKILL) if name[0] == "Poison.Pill" else identify(runner, name)
)
"""


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hook")
    (folder / "sitecustomize.py").write_text(CRASH_ON_POISON)
    with Served(env={"PYTHONPATH": str(folder)}) as served:
        yield served, Api("faults", served.create_project("faults"), served.url)


@pytest.mark.parametrize("victim", ["worker", "postgres", *slow("web", "serve", "group")])
def test_every_acknowledged_upload_is_stored_once(stack, victim):
    served, api = stack
    with uploading(api, victim) as acknowledged:
        wait_until(lambda: len(acknowledged) > 3)
        killed = served.role(victim)
        served.kill(victim)
        if victim in ("serve", "group"):
            served.start()
        else:  # its children may go on answering until it is replaced
            wait_until(lambda: served.role(victim) not in (None, killed) and served.is_healthy())
        before = len(acknowledged)
        wait_until(lambda: len(acknowledged) > before + 3)
    assert_each_stored_once(api, victim, acknowledged)


@pytest.mark.slow
def test_a_report_that_kills_every_worker_is_refused_and_blocks_no_other(stack):
    _, api = stack
    with uploading(api, "bystander") as acknowledged:
        api.upload(gtest_xml({"Poison.Pill": "passed"}), lane="poison")
        [refused] = wait_until(lambda: api.list("uploads/", lane="poison", state="refused"), 120)
    assert "crashed" in refused["error"]
    assert_each_stored_once(api, "bystander", acknowledged)
