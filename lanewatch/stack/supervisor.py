"""Starts `lanewatch` commands as child processes, restarts them, and leaves none behind."""

import logging
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import IO

from lanewatch.errors import CommandError
from lanewatch.stack.cluster import Cluster

logger = logging.getLogger(__name__)

GRACE_SECONDS = 4  # work that takes longer is rolled back, and done again at the next start
RETRY_SECONDS = 2


class Child:
    """A command in a process group of its own, so that whatever it forks can be killed with it."""

    def __init__(self, *arguments: str, stdout: IO[str] | None = None) -> None:
        self.arguments = arguments
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "lanewatch", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=stdout or subprocess.DEVNULL,  # logs go to standard error
            process_group=0,
        )
        # The pipe closes when this process ends, even by `kill -9`; the guard then kills the group.
        self.guard = subprocess.Popen(
            ["/bin/sh", "-c", "trap '' HUP; read _; kill -9 0"], stdin=subprocess.PIPE, process_group=self.process.pid
        )

    def is_alive(self) -> bool:
        return self.process.poll() is None and self.guard.poll() is None

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.guard.communicate()


class Supervisor:
    def __init__(self, cluster: Cluster | None) -> None:
        self.cluster = cluster
        self.children: list[Child] = []

    def start(self, role: str, *options: str) -> Child:
        self.children.append(Child(role, *options))
        return self.children[-1]

    def run_once(self, command: str, stdout: IO[str] | None = None) -> None:
        child = Child(command, stdout=stdout)
        try:
            if child.process.wait():
                raise CommandError(f"Lanewatch did not start: `lanewatch {command}` failed.")
        finally:
            child.kill()

    def revive_database(self) -> None:
        try:
            if self.cluster:
                self.cluster.ensure_running()
        except (CommandError, OSError) as error:  # a full disk, say: keep trying
            logger.error("%s", error)
            time.sleep(RETRY_SECONDS)

    def revive_children(self) -> None:
        for place, child in enumerate(self.children):
            if not child.is_alive() and time.monotonic() > child.started + RETRY_SECONDS:
                child.kill()
                if status := child.process.returncode:  # a worker that retires ends with 0
                    logger.warning("The %s ended (status %s); starting it again", child.arguments[0], status)
                self.children[place] = Child(*child.arguments)

    def close(self) -> None:
        for child in self.children:
            child.process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        for child in self.children:
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(deadline - time.monotonic())
            child.kill()
