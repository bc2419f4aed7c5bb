import os
import subprocess
import sys

import pytest

from tests.api import Api

EXAMPLES = os.environ.get("FUZZ_EXAMPLES", "3")


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(served, tmp_path):
    api = Api("fuzzed", served.create_project("fuzzed"), served.url)
    for day in range(9):
        api.run(day, {"steady": "passed", "broken": "failed", "off": "disabled"})
    api.settle()
    api.post("quarantine/", lane=None, test="steady", reason="flaky")
    api.settle()
    # Real names take the requests past the lookups, to the code behind them.
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.slug" = "fuzzed"\n"path.lane" = "cpu"\n')
    options = ["--checks", "not_a_server_error", "--phases", "fuzzing", "--max-examples", EXAMPLES, "--seed", "1"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{served.url}/api/schema/", *options]
    fuzzed = subprocess.run(
        [*command, "--header", f"Authorization: Bearer {api.token}"], cwd=tmp_path, capture_output=True, text=True
    )
    assert fuzzed.returncode == 0, fuzzed.stdout + fuzzed.stderr
    assert " passed" in fuzzed.stdout
