"""Whatever a file holds, a build gives a sound dataset or a `VqlaError`."""

import io
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.data.building.sources import HOOK, LOCATION, put, xml
from vqla_data import VqlaError, build_dataset
from vqla_data.questions.vocabulary_file import load_vocabulary
from vqla_data.schema import Vocabulary
from vqla_data.source.frame_names import read_name
from vqla_data.source.naming import EXPORTED, name_key

fuzz = settings(derandomize=True, database=None, deadline=None, max_examples=int(os.environ.get("VQLA_FUZZ", 40)))
PIECES = [
    *"|,<>/&.-e\n\r\x00 _?{}[]=\"'",
    "9" * 30,
    "1e308",
    "-1e308",
    "nan",
    "²",
    "٣",
    "\u2028",
    "{tool}",
    "<a/>",
    "<size/>",
]


def mutated(clean):
    """The clean bytes, with a few stretches replaced."""
    piece = st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=3)

    def apply(edits):
        data = clean
        for start, length, new in edits:
            data = data[:start] + new + data[start + length :]
        return data

    return st.lists(st.tuples(st.integers(0, len(clean)), st.integers(0, 6), piece), min_size=1, max_size=3).map(apply)


def check(reader, name, content):
    with tempfile.TemporaryDirectory() as folder:
        put(Path(folder, "source", name), content)
        try:
            dataset = build_dataset(
                reader, Path(folder, "source"), workspace=Path(folder, "workspace"), skip_invalid=True
            )
        except VqlaError:
            return
        frames = dataset.frames()
        for pair in dataset.pairs():
            frame = frames[pair.key]
            assert 0 <= pair.box.x1 < pair.box.x2 <= frame.width and 0 <= pair.box.y1 < pair.box.y2 <= frame.height
            assert pair.question.strip() and pair.answer.strip()


def mask():
    image = Image.new("L", (40, 30))
    image.paste(2, (0, 5, 20, 15))
    image.save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


@fuzz
@given(
    mutated(
        f"{LOCATION}\nWhat is the state of x?|Idle|1,2,30,40\nWhat is the tool in the left-top?|x|1,2,30,40".encode()
    )
)
def test_vqla_text(content):
    check("vqla", "seq_1/vqla/frame000.txt", content)


@fuzz
@given(mutated(xml((*HOOK, "Idle"), ("kidney", 1, 2, 30, 40), head="<filename>a_1.jpg</filename>").encode()))
def test_voc_xml(content):
    check("voc", "v01_1.xml", content)


@fuzz
@given(mutated(mask()))
def test_masks(content):
    check("endovis17", "annotations/seq1_frame000.png", content)


@fuzz
@given(mutated(b'tools = ["a"]\n[aliases]\nb = "a"\n[questions]\nlocation = "Find {tool}"\n'))
def test_vocabulary(content):
    with tempfile.TemporaryDirectory() as folder, suppress(VqlaError):
        assert "{tool}" in load_vocabulary(put(Path(folder, "v.toml"), content), Vocabulary()).questions.get(
            "location", "{tool}"
        )


@fuzz
@given(st.lists(st.sampled_from([*PIECES, "frame", "seq", "007", ".png", "v1"]) | st.text(max_size=3)).map("".join))
def test_names(path):
    for pattern in (None, EXPORTED):
        video, number, *_ = read_name(path, pattern)
        assert number is None or 0 <= number < 2**53
        assert video is None or (video.strip() and name_key(video) == name_key(video.strip()))
