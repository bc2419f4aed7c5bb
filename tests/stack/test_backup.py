import stat

from tests.served import Served
from tests.stack.api import REPORT, call


def test_round_trip_that_overwrites_nothing(served, tmp_path):
    token = served.create_project("kept")
    call(served, "kept", token, "uploads/?lane=cpu&commit=abc1&wait=1", REPORT)
    runs = call(served, "kept", token, "runs/")["results"]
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
        assert call(other, "kept", token, "runs/")["results"] == runs
        call(other, "kept", token, "uploads/?lane=cpu&commit=abc2&wait=1", REPORT)
        assert len(call(other, "kept", token, "runs/")["results"]) == 2
