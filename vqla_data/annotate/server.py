"""`vqla-data annotate`."""

import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from vqla_data.annotate.app import make_app
from vqla_data.annotate.session import Session
from vqla_data.build.refresh import open_dataset
from vqla_data.errors import VqlaError
from vqla_data.store.dataset import Dataset
from vqla_data.store.workspace import Workspace, WorkspaceLike


def annotate(
    name: str,
    workspace: WorkspaceLike = None,
    port: int = 0,
    browser: bool = True,
    announce: Callable[[str], object] = print,
) -> Dataset:
    """Serve the annotation page on loopback until interrupted, then give the dataset with its edits.

    `announce` gets the page's address, which holds the token. Port 0 is any free one.
    """
    # Not `open_dataset`: an edit that stops the dataset from being stored must still be open to correction.
    session, token = Session(Dataset(name, Workspace(workspace))), secrets.token_urlsafe(24)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise VqlaError(f"Port {port} cannot be used ({error.strerror}); give another, or leave --port out.") from error
    with listener, suppress(KeyboardInterrupt):
        # Without this, a small answer waits 40 ms for the acknowledgement of its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(make_app(session, token), log_level="warning", lifespan="off", ws="none")
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"
        announce(address)
        if browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        uvicorn.Server(config).run([listener])
    return open_dataset(name, workspace)
