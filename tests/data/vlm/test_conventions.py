import random

import pytest

from vqla_data.errors import UsageError
from vqla_data.schema import Box
from vqla_data.vlm.conventions import CONVENTIONS, get_convention
from vqla_data.vlm.conventions.qwen2_5_vl import resized
from vqla_data.vlm.replies import families_of, words_of

# The box (200, 100, 600, 400) of an 800×500 frame, worked out from each family's own description.
REPLIES = {
    "pixels": "[200, 100, 600, 400]",
    "qwen2-vl": "<|object_ref_start|>hook<|object_ref_end|><|box_start|>(250,200),(750,800)<|box_end|>",
    "qwen2.5-vl": '[{"bbox_2d": [203, 101, 609, 403], "label": "hook"}]',  # resized to 812×504
    "qwen3-vl": '[{"bbox_2d": [250, 200, 750, 800], "label": "hook"}]',
    "internvl": "<ref>hook</ref><box>[[250, 200, 750, 800]]</box>",
    "paligemma": "<loc0205><loc0256><loc0819><loc0768> hook",
    "gemini": '[{"box_2d": [200, 250, 800, 750], "label": "hook"}]',
    "florence-2": "hook<loc_250><loc_200><loc_750><loc_800>",
    "llava": "[0.25, 0.312, 0.75, 0.688]",  # 150 rows of padding above
    "fractions": "[0.25, 0.2, 0.75, 0.8]",
}


@pytest.mark.parametrize("name", CONVENTIONS)
def test_every_convention_keeps_the_contract(name):
    convention, draw = get_convention(name), random.Random(0)
    assert convention.name == name
    assert convention.write("hook", Box(200, 100, 600, 400), 800, 500) == REPLIES[name]
    assert convention.read(f"It is a hook.\n```json\n{REPLIES[name]}\n```", 800, 500) == (200, 100, 600, 400)
    assert convention.read("There are 2 tools.", 800, 500) is None
    assert words_of(REPLIES[name]) in ("hook", "")
    assert convention in families_of(REPLIES[name]) or REPLIES[name][1].isdigit()
    for _ in range(200):
        width, height = draw.randint(60, 2000), draw.randint(60, 2000)
        (x1, x2), (y1, y2) = (
            sorted(draw.choice([0, side, draw.uniform(0, side)]) for _ in "12") for side in (width, height)
        )
        back = convention.read(convention.write("a", Box(x1, y1, x2, y2), width, height), width, height)
        assert back == pytest.approx((x1, y1, x2, y2), abs=max(width, height, 1000) / 750)


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("qwen2-vl", "hook(250,200),(750,800)"),
        ("internvl", "hook[[250, 200, 750, 800], [1, 2, 3, 4]]"),
        ("qwen3-vl", "Step 1, 2, 3, 4. {'bbox_2d': [\n 250,\n 200,\n 750,\n 800\n ], 'lab"),
        ("qwen2.5-vl", "<|box_start|>(203,101),(609,403)<|box_end|>"),  # as ms-swift trains it
        ("pixels", "<box>200 100 600.0 400</box>"),
    ],
)
def test_boxes_are_read_as_models_really_write_them(name, reply):
    assert get_convention(name).read(reply, 800, 500) == (200, 100, 600, 400)


def test_qwens_size_is_that_of_its_processor():
    from transformers.models.qwen2_vl.image_processing_qwen2_vl import smart_resize

    for width, height in [(596, 334), (854, 480), (1280, 1024), (1920, 1080), (40, 30), (7000, 3000), (70, 98)]:
        assert resized(width, height)[::-1] == smart_resize(height, width, max_pixels=12845056)


def test_an_unknown_convention_gets_a_suggestion():
    with pytest.raises(UsageError, match=r"qwen2\.5-vl"):
        get_convention("qwen25-vl")
