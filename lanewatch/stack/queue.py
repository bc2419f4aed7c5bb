"""Kombu's filesystem broker, made safe for several writers and readers by renaming.

The stock one fills a file in place and moves it to /tmp to read it, so a worker can meet an empty message and die.
"""

import time
import uuid
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps, loads


class Channel(filesystem.Channel):
    def _put(self, queue: str, message: Any, **options: Any) -> None:  # type: ignore[override]
        draft = Path(self.data_folder_out, f"{time.time_ns()}_{uuid.uuid4()}")
        draft.write_text(dumps(message))
        draft.rename(f"{draft}.{queue}.msg")

    def _get(self, queue: str) -> Any:  # type: ignore[override]
        for message in sorted(Path(self.data_folder_in).glob(f"*.{queue}.msg")):
            with suppress(FileNotFoundError):  # another worker was quicker
                taken = message.rename(message.with_suffix(".taken"))
                text = taken.read_text()
                taken.unlink()
                return loads(text)
        raise Empty


class Transport(filesystem.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:  # type: ignore[override]
        # A worker notices SIGTERM only between waits, and Celery asks for waits of two seconds.
        super().drain_events(connection, timeout=0.25)
