"""Reads from git objects which tests a CMake flag excludes. Nothing is configured or run."""


class ScanError(Exception):
    """A failure whose text is fit to show the user."""
