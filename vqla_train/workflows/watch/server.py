"""`vqla-train watch`: the page and its requests, behind the annotation server's guard."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from fastapi import FastAPI, Response
from pydantic import Field

from vqla_data import limits
from vqla_data.annotate.serving import body, guarded_app, json_response, serve
from vqla_data.schema import Record
from vqla_train.workflows.watch.footage import Footage
from vqla_train.workflows.watch.observer import Observer
from vqla_train.workflows.watch.session import Session

PAGE = Path(__file__).with_name("page")


class _At(Record):
    time: float = Field(ge=0, allow_inf_nan=False, description="Seconds from the start.")


class _Question(_At):
    question: str = Field(min_length=1, max_length=limits.TEXT_CHARACTERS)


def make_app(session: Session, token: str) -> FastAPI:
    """The app for one session. Every request but those for scripts and styles needs the token."""
    app = guarded_app(token, PAGE)

    @app.get("/api/state")
    def state() -> Response:
        return json_response(session.state())

    @app.post("/api/view")
    def view(at: Annotated[_At, body(_At)]) -> Response:
        return json_response(session.view(at.time))

    @app.post("/api/prepare")
    def prepare(at: Annotated[_At, body(_At)]) -> Response:
        session.prepare(at.time)
        return json_response({})

    @app.post("/api/ask")
    def ask(asked: Annotated[_Question, body(_Question)]) -> Response:
        return json_response(session.ask(asked.time, asked.question))

    return app


def serve_page(
    observer: Observer, footage: Footage, port: int = 0, browser: bool = True, announce: Callable[[str], object] = print
) -> None:
    """Serve the page on 127.0.0.1 until Ctrl+C, while the footage is analysed. `announce` gets its address."""
    with Session(observer, footage) as session:
        serve(lambda token: make_app(session, token), port, browser, announce)
