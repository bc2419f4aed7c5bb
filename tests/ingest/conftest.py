import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def kernels(tmp_path_factory):
    binary = tmp_path_factory.mktemp("kernels") / "kernels"
    source = Path(__file__).parent / "formats/kernels.cc"
    subprocess.run(["g++", source, "-o", binary, "-lgtest_main", "-lgtest", "-pthread"], check=True)
    return binary


@pytest.fixture
def shell(kernels, tmp_path):
    """Gives what a command line printed. In it, ./kernels is the binary of kernels.cc."""
    (tmp_path / "kernels").symlink_to(kernels)

    def run(command):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run(["bash", "-c", f"ulimit -c 0; {command}; true"], cwd=tmp_path, **options).stdout

    return run
