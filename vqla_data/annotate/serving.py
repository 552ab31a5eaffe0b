"""A guarded page on this machine's loopback address. `vqla-data annotate` and `vqla-train watch` both serve one."""

import mimetypes
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from vqla_data.annotate.guard import PUBLIC, Guard
from vqla_data.annotate.refusals import Refused
from vqla_data.errors import VqlaError
from vqla_data.store.records import explain

COMMON = Path(__file__).with_name("page") / "common"


def json_response(document: Any) -> Response:
    """Records, and lists and dicts of them, as JSON."""
    return Response(to_json(document), media_type="application/json")


def body(shape: Any) -> Any:
    """The request as a record. Unlike FastAPI's parser, pydantic's takes no text that could not be stored."""
    adapter = TypeAdapter(shape)

    async def parse(request: Request) -> Any:
        try:
            return adapter.validate_json(await request.body())
        except ValidationError as error:
            raise Refused(explain(error)) from error

    return Depends(parse)


def guarded_app(token: str, page_folder: Path) -> FastAPI:
    """An app that serves `page_folder` at /page/ and its index.html at /, and answers a `VqlaError` with its text."""
    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may say text/plain, which browsers refuse
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard, token=token)
    app.mount(f"{PUBLIC}common", StaticFiles(directory=COMMON))
    app.mount(PUBLIC.rstrip("/"), StaticFiles(directory=page_folder))

    @app.exception_handler(VqlaError)
    @app.exception_handler(OSError)
    def failed(request: Request, error: Exception) -> Response:
        return JSONResponse({"detail": str(error)}, error.status if isinstance(error, Refused) else 503)

    @app.get("/")
    def page() -> Response:
        return FileResponse(page_folder / "index.html")

    return app


def listen(port: int) -> socket.socket:
    """A socket on 127.0.0.1. Port 0 is any free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise VqlaError(f"Port {port} cannot be used ({error.strerror}); give another, or leave --port out.") from error
    # Without this, a small answer waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def new_token() -> str:
    return secrets.token_urlsafe(24)


def serve_on(
    listener: socket.socket, token: str, app: FastAPI, browser: bool, announce: Callable[[str], object]
) -> None:
    """Serve until Ctrl+C. `announce` gets the page's address, which holds the token."""
    with listener, suppress(KeyboardInterrupt):
        config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none")
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"
        announce(address)
        if browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        uvicorn.Server(config).run([listener])


def serve(
    make_app: Callable[[str], FastAPI], port: int = 0, browser: bool = True, announce: Callable[[str], object] = print
) -> None:
    """Serve `make_app(token)` until Ctrl+C, with a new token."""
    token = new_token()
    with listen(port) as listener:
        serve_on(listener, token, make_app(token), browser, announce)
