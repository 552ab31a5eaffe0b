"""What the server refuses, and how the command starts."""

import io
import os
import socket

import pytest
from PIL import Image

from tests.data.annotate.client import TOKEN, Client
from tests.data.annotate.sources import HEIGHT, WIDTH
from vqla_data import build_dataset, limits
from vqla_data.annotate.address import claim_address

PRIVATE = ["/", "/api/outline", "/api/progress", "/api/frames/0", "/api/frames/0/picture"]


@pytest.mark.parametrize(
    "headers",
    [
        {"X-VQLA-Token": ""},
        {"X-VQLA-Token": TOKEN + "x"},
        {"Host": "clinic.example:8000"},
        {"Host": "localhost.clinic.example"},
        {"Origin": "http://clinic.example"},
        {"Origin": "http://127.0.0.1:9999"},
        {"Origin": "null"},
    ],
)
def test_other_sites_get_nothing_and_change_nothing(m2cai, headers):
    client = Client(m2cai)
    assert [client.http.get(path).status_code for path in PRIVATE] == [200] * len(PRIVATE)
    assert [client.http.get(path, headers=headers).status_code for path in PRIVATE] == [403] * len(PRIVATE)
    edit = {"do": "save", "index": 0, "version": "", "labels": {}}
    assert client.http.post("/api/edits", json=edit, headers=headers).status_code == 403
    assert client.view(0)["version"] == ""


def test_only_the_page_and_the_frames_are_served(m2cai):
    http = Client(m2cai).http
    for path in (
        "/page/%2e%2e/app.py",
        "/page/..%2fapp.py",
        "/api/frames/8/picture",
        "/api/frames/-1/picture",
        "/docs",
    ):
        assert http.get(path).status_code in (404, 422)
    answer = http.get("/api/frames/0/picture", headers={"Host": "localhost:1234", "Origin": "http://localhost:1234"})
    assert Image.open(io.BytesIO(answer.content)).size == (WIDTH, HEIGHT)
    assert answer.headers["cache-control"] == "no-store"


def test_a_picture_is_upright_and_must_be_the_one_that_was_built(workspace):
    path = workspace.raw("video") / "case1" / "frame1.jpg"
    path.parent.mkdir(parents=True)
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "a patient's name"
    Image.new("RGB", (60, 40)).save(path, exif=exif)
    http = Client(build_dataset("video")).http
    content = http.get("/api/frames/0/picture").content
    assert Image.open(io.BytesIO(content)).size == (40, 60)
    assert b"patient" not in content
    Image.new("RGB", (30, 30)).save(path)
    assert "build it again" in http.get("/api/frames/0/picture").json()["detail"]
    path.unlink()
    assert "missing" in http.get("/api/frames/0/picture").json()["detail"]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("{", 422),
        ('{"do": "dance"}', 422),
        ('{"do": "undo", "index": 0, "steps": [{"index": 0, "before": "nothing", "after": ""}]}', 422),
        ('{"do":"save","index":0,"version":"","labels":{"objects":[{"name":"hook","box":[0,0,NaN,9]}]}}', 422),
        ('{"do":"save","index":0,"version":"","labels":{"questions":[{"question":"\\ud800","answer":"a"}]}}', 422),
        ("[" * 5000, 422),
        (" " * 10_001, 413),
    ],
    ids=range(7),
)
def test_bad_requests_are_refused(m2cai, monkeypatch, body, status):
    monkeypatch.setattr(limits, "ANNOTATION_REQUEST_BYTES", 10_000)
    client = Client(m2cai)
    assert (
        client.http.post("/api/edits", content=body, headers={"Content-Type": "application/json"}).status_code == status
    )
    assert client.view(0)["version"] == ""


def test_the_address_is_kept_only_for_its_owner_on_its_port_and_for_a_day(tmp_path):
    def claim(port=0):
        listener, token = claim_address(note, port)
        with listener:
            return listener.getsockname()[1], token

    note = tmp_path / ".address"
    first = claim()
    assert claim() == claim(first[0]) == first
    with socket.create_server(("127.0.0.1", first[0])):  # whoever has the port may have been sent the token
        second = claim()
    os.utime(note, (0, 0))
    third = claim()
    assert len({first[1], second[1], third[1]}) == 3
    if os.name != "nt":
        assert note.stat().st_mode & 0o777 == 0o600
        note.chmod(0o644)
        assert claim()[1] != third[1]


def test_the_command_names_a_taken_port_and_an_unknown_dataset(m2cai, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("vqla-data", "annotate", "m2cai", "--no-browser", "--port", taken.getsockname()[1])
    assert (result.returncode, "cannot be used" in result.stderr) == (1, True)
    result = cli("vqla-data", "annotate", "m2ca", "--no-browser")
    assert (result.returncode, "Did you mean 'm2cai'" in result.stderr) == (1, True)
