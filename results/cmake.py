"""CMake quoting. It is written in the client, which can import nothing from here."""

from client.cmake import argument, exactly

__all__ = ["argument", "exactly"]
