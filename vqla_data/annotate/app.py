"""The HTTP routes. Frames are asked for by their number in the dataset, never by a path."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Header, Response

from vqla_data.annotate import overview
from vqla_data.annotate.change import Change
from vqla_data.annotate.learning import Learning
from vqla_data.annotate.naming import NameRequest
from vqla_data.annotate.operations import Operation
from vqla_data.annotate.pictures import frame_pixels, jpeg
from vqla_data.annotate.ranges import Remove
from vqla_data.annotate.serving import body, guarded_app, json_response
from vqla_data.annotate.session import Session
from vqla_data.annotate.tracking import Tracking, TrackRequest
from vqla_data.build.refresh import open_dataset

PAGE = Path(__file__).with_name("page")
Layout = Annotated[str | None, Header(alias="X-VQLA-Layout")]
"""The `Session.layout` in which the page counts its frames."""
Scope = Annotated[int | None, Header(alias="X-VQLA-Scope")]
"""A frame of the video to which the page limits its queues."""


def make_app(
    session: Session, token: str, tracking: Tracking, learning: Learning, on_poll: Callable[[], None] = lambda: None
) -> FastAPI:
    """The annotation page. `on_poll` is called every few seconds while a tab shows it."""
    app = guarded_app(token, PAGE)

    def jobs() -> dict[str, Any]:
        return {"tracking": tracking.status(), "learning": learning.status()}

    @app.get("/api/outline")
    def outline() -> Response:
        with session.transaction():
            return json_response(overview.outline(session))

    @app.get("/api/progress")
    def progress(layout: Layout = None, scope: Scope = None, unless: str = "") -> Response:
        on_poll()
        running = jobs()  # first, so that a job that is reported as ended has all its proposals in the answer
        with session.transaction(layout=layout):
            news = None if unless == session.stamp else overview.progress(session, scope)
            return json_response({"progress": news, "jobs": running})

    @app.get("/api/frames/{index}")
    def frame(index: int, layout: Layout = None) -> Response:
        with session.transaction(layout=layout):
            return json_response(overview.view(session, index))

    @app.get("/api/frames/{index}/picture")
    def frame_picture(index: int, layout: Layout = None, small: bool = False) -> Response:
        with session.transaction(layout=layout):
            frame = session.state(index).source.frame
        return Response(jpeg(frame_pixels(session.dataset, frame), small), media_type="image/jpeg")

    @app.post("/api/edits")
    def edit(operation: Annotated[Operation, body(Operation)], layout: Layout = None, scope: Scope = None) -> Response:
        with session.transaction(write=True, layout=layout) as store:
            change = Change(session, store, operation.index)
            operation.apply(change)
            outcome = change.save()
        with session.transaction():  # the answer is read back from the disk
            view = overview.view(session, operation.index)
            return json_response(dict(outcome) | {"view": view, "progress": overview.progress(session, scope)})

    @app.post("/api/names")
    def name(request: Annotated[NameRequest, body(NameRequest)], scope: Scope = None) -> Response:
        with session.transaction(write=True) as store:
            name = request.apply(session, store)
        with session.transaction():
            return json_response({"name": name, "progress": overview.progress(session, scope)})

    @app.post("/api/remove")
    def remove(request: Annotated[Remove, body(Remove)], layout: Layout = None) -> Response:
        learning.cancel()  # it would store the frames' features again
        with session.transaction(write=True, layout=layout) as store:
            count = request.apply(session, store)
        open_dataset(session.dataset.name, session.dataset.workspace)  # deletes their pictures and features
        return json_response({"removed": count})

    @app.post("/api/tracking")
    def track(request: Annotated[TrackRequest, body(TrackRequest)], layout: Layout = None) -> Response:
        tracking.start(request, layout)
        return json_response(jobs())

    @app.post("/api/learning")
    def learn() -> Response:
        learning.start()
        return json_response(jobs())

    @app.post("/api/tracking/cancel")
    def cancel_tracking() -> Response:
        tracking.cancel()
        return json_response(jobs())

    @app.post("/api/learning/cancel")
    def cancel_learning() -> Response:
        learning.cancel()
        return json_response(jobs())

    return app
