"""The README's example for one's own project, run as it is written."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.api import Api
from tests.reports import ctest_xml

README = Path(__file__).parents[2] / "README.md"
MAKE_A_CHECKOUT = """
git init --quiet --initial-branch trunk
git -c user.name=CI -c user.email=ci@example.org commit --quiet --allow-empty --message Start
mkdir build
echo 'add_test(smoke true)' > build/CTestTestfile.cmake
git rev-parse HEAD
"""


@pytest.mark.skipif(not all(map(shutil.which, ("ctest", "git"))), reason="needs ctest and git")
def test_the_example_imports_history_and_records_the_users_own_commit_and_branch(served, tmp_path):
    [example] = [block for block in README.read_text().split("\n\n") if block.startswith("    lanewatch=")]
    checkout, reports = tmp_path / "checkout", tmp_path / "reports"
    checkout.mkdir()
    commit = subprocess.check_output(["sh", "-ec", MAKE_A_CHECKOUT], cwd=checkout, text=True).strip()
    reports.mkdir()
    (reports / "2026-03-01.xml").write_bytes(ctest_xml({"smoke": "failed"}))
    places = {
        "$PWD/.venv/bin": str(Path(sys.executable).parent),
        "/path/to/old-reports": str(reports),
        "/path/to/your/checkout": str(checkout),
        "http://127.0.0.1:8000": served.url,
    }
    for written, actual in places.items():
        example = example.replace(written, actual)
    script = f'{example}\necho; echo "$LANEWATCH_TOKEN"'
    env = {name: served.env[name] for name in ("PATH", "LANEWATCH_HOME")} | {"LANEWATCH_CACHE": str(tmp_path / "cache")}
    printed = subprocess.check_output(["sh", "-ec", script], cwd=README.parent, env=env, text=True)
    live, imported = Api("myproject", printed.split()[-1], served.url).list("runs/")
    assert (live["commit"], live["branch"], live["counts"]) == (commit, "trunk", {"passed": 1})
    assert (imported["commit"], imported["counts"]) == ("", {"failed": 1})
