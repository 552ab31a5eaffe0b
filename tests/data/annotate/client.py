"""The server's routes, called as the page calls them."""

import numpy as np
from fastapi.testclient import TestClient

from vqla_data import Dataset, open_dataset
from vqla_data.annotate.app import make_app
from vqla_data.annotate.learning import Learning
from vqla_data.annotate.session import Session
from vqla_data.annotate.tracking import Tracking
from vqla_data.schema import Box
from vqla_data.tracking.interface import Sighting

TOKEN = "secret"


def tool(name, box, action=None, kind="tool"):
    return {"name": name, "kind": kind, "box": box, "action": action, "origin": "manual"}


def pairs_of(dataset, frame, video=None):
    """(question, answer, box) as training and export get them."""
    pairs = open_dataset(dataset.name, dataset.workspace).pairs()
    video = video or min(dataset.manifest.videos)
    return [(pair.question, pair.answer, pair.box and list(pair.box)) for pair in pairs if pair.key == (video, frame)]


def codes(dataset):
    return {finding.code for finding in open_dataset(dataset.name, dataset.workspace).findings()}


class BrightTracker:
    """Finds the bright tool of `write_video`, and is unsure where there is none."""

    def __init__(self):
        self.shown, self.following = [], set()

    def start(self, key, picture, box):
        self.following.add(key)

    def step(self, key, picture):
        assert key in self.following
        self.shown.append(picture)
        rows, columns = np.nonzero(picture[..., 1] > 150)
        if rows.size:
            return Sighting(Box(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1), 0.9)
        return Sighting(Box(0, 0, 9, 9), 0.1)

    def end(self, key):
        self.following.discard(key)


def app_for(dataset, token=TOKEN, tracker=None, backbone=None):
    session = Session(Dataset(dataset.name, dataset.workspace))
    tracking = Tracking(session, tracker or BrightTracker())
    return make_app(session, token, tracking, Learning(session.dataset, backbone)), tracking


class Client:
    def __init__(self, dataset, tracker=None):
        app, self.tracking = app_for(dataset, tracker=tracker)
        self.http = TestClient(app, "http://127.0.0.1:8000", headers={"X-VQLA-Token": TOKEN})

    def get(self, path):
        return self.http.get(f"/api/{path}").raise_for_status().json()

    def post(self, path, body, status=200):
        answer = self.http.post(f"/api/{path}", json=body)
        assert answer.status_code == status, answer.text
        return answer.json()

    def progress(self):
        return self.get("progress")["progress"]

    def view(self, index):
        return self.get(f"frames/{index}")

    def objects(self, index, *fields):
        return [tuple(item[field] for field in fields) for item in self.view(index)["labels"]["objects"]]

    def do(self, what, index, status=200, **fields):
        return self.post(
            "edits", {"do": what, "index": index, "version": self.view(index)["version"], **fields}, status
        )

    def on_range(self, what, index, other, **fields):
        return self.do(what, index, other=other, **{"revision": self.progress()["revision"], **fields})

    def save(self, index, objects=None, labels=(), **fields):
        view = self.view(index)
        labels = view["labels"] | dict(labels) | ({} if objects is None else {"objects": objects})
        return self.do("save", index, labels=labels, **{"keyframe": view["keyframe"], **fields})

    def alter(self, index, place, **fields):
        """Change one object as the page does; a new box makes it `manual`."""
        objects = self.view(index)["labels"]["objects"]
        objects[place] |= fields | ({"origin": "manual"} if "box" in fields else {})
        return self.save(index, objects)

    def set_action(self, index, other, place, action, **fields):
        track = self.view(index)["labels"]["objects"][place]["track"]
        return self.on_range(
            "attribute", index, other, track=track, attribute="action", values={"action": action}, **fields
        )

    def track(self, index, status=200, **fields):
        self.post("tracking", {"index": index, "version": self.view(index)["version"], **fields}, status)
        self.tracking.wait()
        return self.get("progress")["jobs"]["tracking"]["lines"]

    def undo(self, answer, status=200):
        return self.post("edits", {"do": "undo", "index": answer["view"]["index"], "steps": answer["steps"]}, status)

    def add_names(self, **kinds):
        for kind, names in kinds.items():
            for name in names:
                self.post("names", {"kind": kind, "name": name})
        return self
