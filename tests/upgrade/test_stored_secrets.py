"""Once a release's data is upgraded, the secrets in it are gone, and its hosts are kept from visitors."""

import re
import subprocess
from contextlib import closing, suppress

import pytest
import zstandard

from lanewatch.stack.programs import programs
from tests.served import Served
from tests.upgrade.access import Person, sql
from tests.upgrade.recording import RECORDINGS
from tests.upgrade.test_stored_data import SETTINGS, api_of, in_place


def readable(backup):
    """All of a backup as text, with its compressed values unpacked."""
    dump = subprocess.check_output([programs(needed="pg_restore") / "pg_restore", "--file=-", backup])
    unpacked = []
    for value in re.findall(rb"\\\\x([0-9a-f]+)", dump):
        with suppress(zstandard.ZstdError):
            unpacked.append(zstandard.ZstdDecompressor().decompressobj().decompress(bytes.fromhex(value.decode())))
    return b"\n".join([dump, *unpacked]).decode(errors="replace")


@pytest.mark.slow
@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda recording: recording.name)
def test_no_answer_page_or_backup_gives_them_away(recording, tmp_path):
    secrets = recording.credentials["leaked"]
    before = readable(recording.backup)
    assert all(before.count(secret) >= 2 for secret in secrets)  # in the output, and in the refused file

    with closing(Served(env=SETTINGS)) as served:
        in_place(served, recording.backup)
        served.start()
        leaky = api_of(served, recording, "leaky")
        [run] = leaky.list("runs/")
        [failure] = leaky.list(f"runs/{run['id']}/results/", outcome="failed")
        admin = Person(served.url).sign_in("admin", recording.credentials["passwords"]["admin"])
        pages = [admin.open(f"/p/leaky/{page}").text for page in (f"runs/{run['id']}/", f"tests/{failure['test_id']}/")]
        assert served.run("backup", tmp_path / "new.dump").returncode == 0

        sql(served.home, "UPDATE results_project SET public = true")
        sql(served.home, "UPDATE results_quarantine SET reason = 'Overheats board-2'")
        assert "Overheats [host " in Person(served.url).open("/p/numkern/quarantine/").text

    assert failure["output"] == 'login.cc:5: refused\npassword: [hidden]\n{"api_key": "[hidden]"}\nusing [hidden]'
    assert all("password: [hidden]" in page for page in pages)
    after = "".join([*pages, readable(tmp_path / "new.dump")])
    assert [secret for secret in secrets if secret in after] == []
