"""`vqla-data annotate`."""

from collections.abc import Callable

from vqla_data.annotate.address import claim_address, keep_fresh
from vqla_data.annotate.app import make_app
from vqla_data.annotate.learning import Learning
from vqla_data.annotate.serving import serve_on
from vqla_data.annotate.session import Session
from vqla_data.annotate.tracking import Tracking
from vqla_data.build.refresh import open_dataset
from vqla_data.store.dataset import Dataset
from vqla_data.store.workspace import Workspace, WorkspaceLike
from vqla_data.tracking.interface import DEFAULT_MODEL
from vqla_data.tracking.process import TrackerProcess


def annotate(
    name: str,
    workspace: WorkspaceLike = None,
    port: int = 0,
    browser: bool = True,
    announce: Callable[[str], object] = print,
    tracker: str | None = None,
    backbone: str | None = None,
) -> Dataset:
    """Serve the annotation page on loopback until interrupted, then give the dataset with its edits.

    Args:
        port: 0 is the last start's port if it is free, else any free one.
        announce: Gets the page's address, which holds the token.
        tracker: The SAM 2 model that follows boxes: a hub id or a folder. None is SAM 2.1 Hiera-Tiny.
        backbone: The backbone of the detector that Learn trains. None is the `analytic` method's own.
    """
    # Not `open_dataset`: an edit that stops the dataset from being stored must still be open to correction.
    session = Session(Dataset(name, Workspace(workspace)))
    note = session.path.with_name(f".{name}.address")
    listener, token = claim_address(note, port)
    process = TrackerProcess(tracker or DEFAULT_MODEL)
    tracking, learning = Tracking(session, process), Learning(session.dataset, backbone)
    try:
        app = make_app(session, token, tracking, learning, on_poll=lambda: keep_fresh(note))
        serve_on(listener, token, app, browser, announce)
    finally:
        tracking.cancel()
        learning.cancel()
        process.close()
    return open_dataset(name, workspace)
