"""Backups, made and read by PostgreSQL's own programs."""

import os
import subprocess
import tempfile
from pathlib import Path

from django.contrib.auth.models import User
from django.db import connection
from psycopg2.extensions import make_dsn

from lanewatch.errors import CommandError
from lanewatch.runtime import migrate
from lanewatch.stack.programs import programs
from results.models import Project


def back_up(file: Path) -> None:
    if not _holds_data():
        raise CommandError("There is nothing to back up: check LANEWATCH_HOME or DATABASE_URL.")
    if file.exists():
        raise CommandError(f"{file} exists. Choose another name: a backup never replaces a file.")
    # A half-written backup must not pass for a whole one.
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder, file.name)
        draft.touch(mode=0o600)
        _run("pg_dump", "--format=custom", "--compress=1", f"--file={draft}")
        draft.rename(file)


def restore(file: Path) -> None:
    if _holds_data():
        raise CommandError(
            "This database already holds projects or users, and a restore never replaces them. "
            "Point LANEWATCH_HOME at a new folder, or DATABASE_URL at an empty database."
        )
    # The backup may be of an older version, which knows only some of today's tables.
    tables = [*connection.introspection.django_table_names(), "django_migrations"]
    with connection.cursor() as cursor:
        cursor.execute(f"DROP TABLE IF EXISTS {', '.join(map(connection.ops.quote_name, tables))} CASCADE")
    try:
        options = ["--single-transaction", "--clean", "--if-exists", "--no-owner", "--no-privileges"]
        _run("pg_restore", *options, str(file.absolute()))
    finally:
        migrate()
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")  # a dump carries no statistics for the planner


def _holds_data() -> bool:
    return Project.objects.exists() or User.objects.exists()


def _run(name: str, *options: str) -> None:
    parameters = connection.get_connection_params()
    del parameters["cursor_factory"]
    password = parameters.pop("password", None)  # other users can see arguments, but not the environment
    folder = programs(connection.get_database_version()[0], name)
    finished = subprocess.run(
        [folder / name, f"--dbname={make_dsn(**parameters)}", *options],
        env={**os.environ, **({"PGPASSWORD": password} if password else {})},
        stderr=subprocess.PIPE,
        text=True,
    )
    if finished.returncode:
        raise CommandError(" ".join(finished.stderr.split()) or f"{name} was killed.")
