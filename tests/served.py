"""A real `lanewatch serve` on a free port, for end-to-end tests, fault tests and benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import closing, suppress
from pathlib import Path

import psutil

from lanewatch.stack.cluster import Cluster
from tests.once import made_once

LANEWATCH = (sys.executable, "-P", "-m", "lanewatch")
OUTSIDE_SETTINGS = ("DATABASE_URL", "CELERY_BROKER_URL", "EMAIL_URL", "DJANGO_SETTINGS_MODULE", "LANEWATCH_")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.05)
    return value


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def copy_migrated_database(home):
    """Gives a home an empty database. Making one anew would take most of a stack's start."""
    migrated = Cluster(made_once("migrated", _migrate)).data
    subprocess.run(["cp", "-a", migrated, home], check=True)  # which keeps its owner


def _migrate(home):
    with closing(Served(home=home)) as blank:
        # Any command migrates first. `migrate` itself would also store the first administrator's link.
        assert "There is no account" in blank.run("account", "nobody").stderr
    if "PYTEST_VERSION" in os.environ:  # no test cuts the power, but the benchmarks must pay for the disk
        with (Cluster(home).data / "postgresql.conf").open("a") as configuration:
            configuration.write("fsync = off\n")


class Served:
    """`with Served() as served:` starts the stack, then stops it and removes its temporary folder.

    `arguments` go to `serve`, `env` adds variables, and a `home` that the caller gives is made from
    nothing, and kept.
    """

    def __init__(self, *arguments, env=None, home=None):
        self.arguments = arguments
        self.folder = Path(tempfile.mkdtemp(prefix="lanewatch-served-"))
        self.home = Path(home or self.folder / "home")
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(OUTSIDE_SETTINGS)}
        self.env = {**inherited, "LANEWATCH_HOME": str(self.home), **(env or {})}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process compiles Django and pandas anew
        self.process = None

    def __enter__(self):
        try:
            if self.folder in self.home.parents and not self.home.exists() and "DATABASE_URL" not in self.env:
                self.home.mkdir(mode=0o700)
                copy_migrated_database(self.home)
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def start(self):
        """Start, or start again on the same home and port. Returns when `serve` says that it is running."""
        before = len(self.log)
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [*LANEWATCH, "serve", "--port", str(self.port), *self.arguments],
                env=self.env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_until(lambda: "Lanewatch is running" in self.log[before:] or self.process.poll() is not None, 180)
        assert self.process.poll() is None, self.log

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(90)

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        if self.process:
            self.stop()
        cluster = Cluster(self.home)
        if (cluster.data / "postmaster.pid").exists():  # left by a killed `serve`: its last user stops it
            with cluster.in_use():
                pass
        shutil.rmtree(self.folder)

    @property
    def log(self):
        path = self.folder / "log"
        return path.read_text(errors="replace") if path.exists() else ""

    def is_healthy(self):
        with suppress(OSError), urllib.request.urlopen(f"{self.url}/healthz", timeout=10) as response:
            return response.status == 200
        return False

    def run(self, *arguments):
        """Run a `lanewatch` command on this home."""
        return subprocess.run([*LANEWATCH, *map(str, arguments)], env=self.env, capture_output=True, text=True)

    def create_project(self, slug, *options):
        """Return a token with every scope."""
        created = self.run("project", "create", slug, *options)
        assert created.returncode == 0, created.stderr
        return created.stdout.splitlines()[-1]

    def role(self, name):
        """The main process of "serve", "postgres", "web", "worker" or "scheduler"; None while it restarts."""
        with suppress(psutil.NoSuchProcess, FileNotFoundError):
            if name == "postgres":
                return psutil.Process(int((self.home / "postgres/postmaster.pid").read_text().split()[0]))
            serve = psutil.Process(self.process.pid)
            if name == "serve":
                return serve
            return next((child for child in serve.children() if is_running(child) and name in child.cmdline()), None)
        return None

    def processes(self):
        """Every process of the stack."""
        roots = filter(None, [self.role("serve"), self.role("postgres")])
        return {process for root in roots for process in [root, *root.children(recursive=True)]}

    def kill(self, name):
        """`kill -9` a role, or with "group" the process group of `serve`."""
        victim = self.role("serve" if name == "group" else name)
        (os.killpg if name == "group" else os.kill)(victim.pid, signal.SIGKILL)
        wait_until(lambda: not is_running(victim))
        self.process.poll()
