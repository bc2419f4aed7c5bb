"""CMake quoting. It is written in the client, which can import nothing from here."""

from client.cmake import argument

__all__ = ["argument"]
