"""Keeping the page's address over a restart, so that a tab that is still open can save its edits."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path

from vqla_data.annotate.serving import listen, new_token
from vqla_data.errors import VqlaError

KEPT_SECONDS = 24 * 3600


def _recall(note: Path) -> tuple[int, str]:
    """The last port and token, if this user noted them and the server ran not long ago."""
    with suppress(OSError, ValueError):
        status = note.stat()
        private = os.name == "nt" or (status.st_uid == os.getuid() and not status.st_mode & 0o077)
        if private and time.time() - status.st_mtime < KEPT_SECONDS:
            port, token = note.read_text(encoding="ascii").split()
            return int(port), token
    return 0, ""


def claim_address(note: Path, port: int) -> tuple[socket.socket, str]:
    """A socket and a token: those of the last start if its port is free and `port` is that one or 0, else new ones."""
    last_port, token = _recall(note)
    if last_port and port in (0, last_port):
        with suppress(VqlaError):
            return listen(last_port), token
    listener, token = listen(port), new_token()
    with suppress(OSError):  # in a shared workspace, the note may be another user's
        note.unlink(missing_ok=True)
        with open(note, "x", encoding="ascii", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(f"{listener.getsockname()[1]} {token}")
    return listener, token


def keep_fresh(note: Path) -> None:
    """Count the time for which the address is kept from now."""
    with suppress(OSError):
        os.utime(note)
