"""The HTTP routes. Frames are asked for by their number in the dataset, never by a path."""

import mimetypes
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from vqla_data.annotate.change import Change
from vqla_data.annotate.guard import PUBLIC, Guard
from vqla_data.annotate.operations import Operation
from vqla_data.annotate.pictures import picture
from vqla_data.annotate.refusals import Refused
from vqla_data.annotate.session import Session
from vqla_data.errors import VqlaError
from vqla_data.schema import NameKind, Record
from vqla_data.store.records import explain

PAGE = Path(__file__).with_name("page")


class NameRequest(Record):
    kind: NameKind
    name: str
    remove: bool = False


def _json(document: Any) -> Response:
    return Response(to_json(document), media_type="application/json")


def _body(shape: Any) -> Any:
    """The request as a record. Unlike FastAPI's parser, pydantic's takes no text that could not be stored."""
    adapter = TypeAdapter(shape)

    async def parse(request: Request) -> Any:
        try:
            return adapter.validate_json(await request.body())
        except ValidationError as error:
            raise Refused(explain(error)) from error

    return Depends(parse)


def make_app(session: Session, token: str) -> FastAPI:
    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may say text/plain, which browsers refuse
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard, token=token)
    app.mount(PUBLIC.rstrip("/"), StaticFiles(directory=PAGE))

    @app.exception_handler(VqlaError)
    @app.exception_handler(OSError)
    def failed(request: Request, error: Exception) -> Response:
        return JSONResponse({"detail": str(error)}, error.status if isinstance(error, Refused) else 503)

    @app.get("/")
    def page() -> Response:
        return FileResponse(PAGE / "index.html")

    @app.get("/api/outline")
    def outline() -> Response:
        return _json(session.outline())

    @app.get("/api/progress")
    def progress(unless: str = "") -> Response:
        with session.transaction():
            return _json(None if unless == session.stamp else session.progress())

    @app.get("/api/frames/{index}")
    def frame(index: int) -> Response:
        with session.transaction():
            return _json(session.view(index))

    @app.get("/api/frames/{index}/picture")
    def frame_picture(index: int, small: bool = False) -> Response:
        return Response(picture(session.dataset, session.state(index).source.frame, small), media_type="image/jpeg")

    @app.post("/api/edits")
    def edit(operation: Annotated[Operation, _body(Operation)]) -> Response:
        with session.transaction(write=True) as store:
            change = Change(session, store)
            operation.apply(change)
            steps = change.save()
        with session.transaction():  # the answer is read back from the disk
            return _json({"steps": steps, "view": session.view(operation.index), "progress": session.progress()})

    @app.post("/api/names")
    def name(request: Annotated[NameRequest, _body(NameRequest)]) -> Response:
        with session.transaction(write=True) as store:
            if request.remove:
                name = session.unused_name(request.kind, request.name)
                store.remove_name(request.kind, name)
            else:
                name = session.palette.new_name(request.kind, request.name)
                store.add_name(request.kind, name)
        with session.transaction():
            return _json({"name": name, "progress": session.progress()})

    return app
