import stat

from tests.api import Api
from tests.reports import ONE_OF_EACH
from tests.served import Served


def test_round_trip_that_overwrites_nothing(served, tmp_path):
    token = served.create_project("kept")
    Api("kept", token, served.url).upload(ONE_OF_EACH, commit="abc1", wait=1)
    runs = Api("kept", token, served.url).list("runs/")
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
        assert Api("kept", token, other.url).list("runs/") == runs
        Api("kept", token, other.url).upload(ONE_OF_EACH, commit="abc2", wait=1)
        assert len(Api("kept", token, other.url).list("runs/")) == 2
