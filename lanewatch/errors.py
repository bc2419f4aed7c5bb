class CommandError(Exception):
    """A problem that the person at the terminal can mend: shown as one line, without a traceback."""
