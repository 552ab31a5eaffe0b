"""The server's routes, called as the page calls them."""

from fastapi.testclient import TestClient

from vqla_data import Dataset, open_dataset
from vqla_data.annotate.app import make_app
from vqla_data.annotate.session import Session

TOKEN = "secret"


def tool(name, box, action=None, kind="tool"):
    return {"name": name, "kind": kind, "box": box, "action": action, "origin": "manual"}


def pairs_of(dataset, frame, video=None):
    """(question, answer, box) as training and export get them."""
    pairs = open_dataset(dataset.name, dataset.workspace).pairs()
    video = video or min(dataset.manifest.videos)
    return [(pair.question, pair.answer, list(pair.box)) for pair in pairs if pair.key == (video, frame)]


def codes(dataset):
    return {finding.code for finding in open_dataset(dataset.name, dataset.workspace).findings()}


class Client:
    def __init__(self, dataset):
        app = make_app(Session(Dataset(dataset.name, dataset.workspace)), TOKEN)
        self.http = TestClient(app, "http://127.0.0.1:8000", headers={"X-VQLA-Token": TOKEN})

    def get(self, path):
        return self.http.get(f"/api/{path}").raise_for_status().json()

    def post(self, path, body, status=200):
        answer = self.http.post(f"/api/{path}", json=body)
        assert answer.status_code == status, answer.text
        return answer.json()

    def view(self, index):
        return self.get(f"frames/{index}")

    def objects(self, index, *fields):
        return [tuple(item[field] for field in fields) for item in self.view(index)["labels"]["objects"]]

    def do(self, what, index, status=200, **fields):
        return self.post(
            "edits", {"do": what, "index": index, "version": self.view(index)["version"], **fields}, status
        )

    def on_range(self, what, index, other, **fields):
        return self.do(what, index, other=other, **{"revision": self.get("progress")["revision"], **fields})

    def save(self, index, objects=None, labels=(), **fields):
        view = self.view(index)
        labels = view["labels"] | dict(labels) | ({} if objects is None else {"objects": objects})
        return self.do("save", index, labels=labels, **{"keyframe": view["keyframe"], **fields})

    def undo(self, answer, status=200):
        return self.post("edits", {"do": "undo", "index": answer["view"]["index"], "steps": answer["steps"]}, status)

    def add_names(self, **kinds):
        for kind, names in kinds.items():
            for name in names:
                self.post("names", {"kind": kind, "name": name})
        return self
