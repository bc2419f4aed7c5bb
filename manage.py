#!/usr/bin/env python
"""Django's commands, on the database that `lanewatch serve` uses."""

import sys

from django.core.management import execute_from_command_line

from lanewatch.errors import CommandError
from lanewatch.runtime import database, use_settings

if __name__ == "__main__":
    use_settings()
    try:
        with database():
            execute_from_command_line(sys.argv)
    except CommandError as error:
        sys.exit(str(error))
