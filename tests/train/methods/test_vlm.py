"""`--method vlm`, against a server of this test's own on the loopback address."""

import base64
import io
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image

from tests.data.formats.files import picture, put
from vqla_data import UsageError, VqlaError, build_dataset
from vqla_data.schema import Box
from vqla_train import load_model, load_results, run_sequence
from vqla_train.methods.vlm import endpoint
from vqla_train.runs.settings import make_config
from vqla_train.runs.trained_model import TrainedModel

pytestmark = pytest.mark.usefixtures("no_report")
TOOLS, WIDTH, HEIGHT, KEY = ["grasper", "clip_applier"], 200, 100, "sk-not-a-real-key"


@pytest.fixture
def dataset(workspace, tmp_path):
    """A tool is a patch that is bright in its own colour channel. The test video has 12 pairs."""
    rows, draw = ["image,label,x1,y1,x2,y2"], np.random.default_rng(0)
    for video in ("case1", "case2"):
        for frame in range(6):
            pixels, (x, y) = draw.integers(0, 99, (HEIGHT, WIDTH, 3), np.uint8), draw.integers(0, (150, 70))
            pixels[y : y + 30, x : x + 50, frame % 2] = 255
            Image.fromarray(pixels).save(put(tmp_path / f"source/{video}_{frame}.png", b""))
            rows.append(f"{video}_{frame}.png,{TOOLS[frame % 2]},{x},{y},{x + 50},{y + 30}")
    return build_dataset(
        "table", put(tmp_path / "source/a.csv", "\n".join(rows)).parent, "d", train=["case1"], test=["case2"]
    )


def look(url, prompt):
    """Reply as a perfect Qwen3-VL would, from the request alone."""
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(";base64,")[2]))))
    rows, columns, channels = np.nonzero(pixels > 200)
    box = Box(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    answer = box.quadrant(WIDTH, HEIGHT) if "Where" in prompt else TOOLS[channels[0]].replace("_", " ")
    assert answer in prompt.partition("one of these")[2]
    return (
        f'It is {answer}.\n```json\n{{"bbox_2d": {[round(v) for v in box.scaled(1000 / WIDTH, 1000 / HEIGHT)]}}}\n```'
    )


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append((self.path, self.headers["authorization"]))
        status = self.server.status(len(self.server.requests))
        image, text = request["messages"][0]["content"]
        reply = {"choices": [{"message": {"content": look(image["image_url"]["url"], text["text"])}}]}
        content = json.dumps(reply if status == 200 else {"error": self.headers["authorization"]}).encode()
        if status:
            self.send_response(status)
            self.send_header("Content-Length", len(content))
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(endpoint, "FIRST_PAUSE", 0)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.requests, running.status = [], lambda count: 200
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def run(server, **settings):
    return run_sequence(["d"], {"method": "vlm", "vlm": "Qwen/Qwen3-VL-2B", "endpoint": server.url} | settings)


def test_a_perfect_model_scores_100_in_parallel_and_its_key_is_stored_nowhere(dataset, server, workspace, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url)  # a request through it would have the whole URL as its path
    monkeypatch.setenv("NO_PROXY", "")
    together = threading.Barrier(4, timeout=20)
    server.status = lambda count: [together.wait(), 200][1]
    folder = run(server, workers=4)
    scores = load_results(folder).final.average
    assert (scores["accuracy"], scores["miou"]) == (100, 100)
    assert server.requests == [("/v1/chat/completions", f"Bearer {KEY}")] * 12
    assert not [file for file in workspace.root.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]

    assert not [file for file in (folder / "model").iterdir() if server.url.encode() in file.read_bytes()]

    server.status, pair = lambda count: 200, next(dataset.pairs("test"))
    said = load_model(folder / "model").ask(dataset.image_path(dataset.frames()[pair.key]), pair.question)
    assert (said.answer, said.box) == (pair.answer, pair.box)


def test_a_stopped_run_asks_only_what_is_left(dataset, server):
    server.status = lambda count: 200 if count <= 5 else 503
    with pytest.raises(VqlaError, match=r"503.*in 3 attempts"):
        run(server, workers=1, retries=2)
    assert len(server.requests) == 5 + 3
    server.requests, server.status = [], lambda count: 429 if count == 1 else 200
    assert load_results(run(server, workers=1, retries=2)).final.average["accuracy"] == 100
    assert len(server.requests) == 1 + 7


@pytest.mark.parametrize("status", [401, 307])
def test_a_refusal_is_not_repeated_nor_a_redirect_followed(dataset, server, status):
    server.status = lambda count: status
    with pytest.raises(VqlaError, match=str(status)) as failure:
        run(server, workers=1)
    assert len(server.requests) == 1 and KEY not in str(failure.value)


def test_a_server_that_hangs_times_out(dataset, server):
    released = threading.Event()
    server.status = lambda count: released.wait(20) and None
    with pytest.raises(VqlaError, match="timed out, in 2 attempts"):
        run(server, workers=1, retries=1, timeout=0.1)
    released.set()


def test_boxes_of_an_unknown_model_are_not_guessed(dataset, server):
    with pytest.raises(VqlaError, match="--set boxes=qwen3-vl"):
        run(server, vlm="my-model")


@pytest.fixture
def offline(monkeypatch):
    """No name can be looked up, and no socket can connect."""
    for owner, name in ((socket, "getaddrinfo"), (socket.socket, "connect")):
        monkeypatch.setattr(owner, name, lambda *_, **__: pytest.fail("the network was used"))


def learner(url):
    return TrainedModel(make_config({"method": "vlm", "vlm": "m", "endpoint": url, "device": "cpu"})).learner


@pytest.mark.parametrize("host", ["models.invalid", "localhost.invalid", "127.0.0.1.invalid", "192.0.2.1"])
def test_another_machine_needs_consent_by_name(offline, monkeypatch, host):
    monkeypatch.setenv("VQLA_SEND_FRAMES_TO", "other.invalid")
    with pytest.raises(UsageError, match=f"patient data.*VQLA_SEND_FRAMES_TO={host}"):
        learner(f"https://{host}/v1")
    monkeypatch.setenv("VQLA_SEND_FRAMES_TO", host)
    assert learner(f"https://{host}/v1").settings.endpoint


@pytest.mark.parametrize("url", [f"http://me:{KEY}@localhost/v1", f"http://localhost/v1?key={KEY}", "localhost:8000"])
def test_an_address_with_a_key_or_without_a_scheme_is_refused(offline, url):
    with pytest.raises(UsageError, match="endpoint") as failure:
        learner(url)
    assert KEY not in str(failure.value)


def test_the_model_must_be_named(dataset):
    with pytest.raises(UsageError, match="--set vlm="):
        run_sequence(["d"], method="vlm")


def test_a_question_about_one_frame_is_not_in_the_model_folder(dataset, server, tmp_path):
    picture(tmp_path / "source/case1_9.png")
    put(tmp_path / "source/b.csv", "image,question,answer\ncase1_9.png,Is Mrs Roe bleeding?,no")
    build_dataset("table", tmp_path / "source", "d", train=["case1"], test=["case2"])
    assert not [file for file in (run(server) / "model").iterdir() if b"mrs roe" in file.read_bytes().lower()]


def test_it_is_a_row_in_compare(dataset, server, cli, tmp_path):
    settings = ["--set", "vlm=Qwen/Qwen3-VL-2B", "--set", f"endpoint={server.url}"]
    result = cli("vqla-train", "compare", "d", "--methods", "vlm,blind", *settings, "--out", tmp_path / "table")
    assert result.returncode == 0, result.stderr
    rows = (tmp_path / "table/summary.csv").read_text(encoding="utf-8").splitlines()
    assert [row for row in rows if row.startswith("vlm") and "Qwen3-VL-2B" in row and ",100" in row]
