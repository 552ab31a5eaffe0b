import json
import random
from collections import Counter

import pytest

from tests.data.building.sources import found, picture, put, qa, voc
from vqla_data import VqlaError, build_dataset, open_dataset
from vqla_data.questions.lexicon import guess_kind
from vqla_data.questions.names import english, fold
from vqla_data.questions.templates import answer_class, ask, in_english, match_template
from vqla_data.questions.types import TYPES
from vqla_data.schema import Box, Frame, Interaction, Question, Scene, SceneObject
from vqla_data.scoring.blind import Blind
from vqla_data.scoring.groups import class_groups
from vqla_data.scoring.metrics import mark, summarise

FRAME = Frame(collection="c", video="v", frame=3, width=200, height=100)
SCISSORS = SceneObject(
    name="monopolar_curved_scissors",
    box=Box(150, 60, 190, 90),
    action="Tissue_Manipulation",
    target="cystic_duct",
    also=[Interaction(action="cut", target="cystic_duct")],
)
DUCT = SceneObject(name="cystic_duct", kind="organ", box=Box(10, 10, 40, 40), operated=True)
LIVER = SceneObject(name="liver", kind="organ", box=Box(0, 50, 90, 100))
CLIP = SceneObject(name="clip", kind="object", box=Box(110, 5, 120, 15))


def asked(*objects, **fields):
    return ask(Scene(frame=FRAME, objects=list(objects), question_types=[*TYPES], **fields), {})


def labelme(folder, name, *labels, flags=None):
    shapes = [{"label": label, "points": [[10 + 30 * n, 10], [35 + 30 * n, 40]]} for n, label in enumerate(labels)]
    put(folder / f"{name}.json", json.dumps({"shapes": shapes, "flags": flags, "imageWidth": 200, "imageHeight": 100}))
    return folder


def test_every_type_on_one_scene():
    pairs = asked(SCISSORS, DUCT, LIVER, tags={"phase": "clipping_and_cutting"}, presence=["liver", "irrigator"])
    assert [(pair.type, *in_english(pair), pair.box) for pair in pairs] == [
        ("organ", "What organ is being operated?", "cystic duct", DUCT.box),
        ("action", "What is the state of monopolar curved scissors?", "tissue manipulation", (10, 10, 190, 90)),
        ("action", "What is the state of monopolar curved scissors?", "cut", (10, 10, 190, 90)),
        ("location", "Where is monopolar curved scissors located?", "right-bottom", SCISSORS.box),
        ("tool", "What is the tool in the right-bottom?", "monopolar curved scissors", SCISSORS.box),
        ("anatomy", "Where is cystic duct located?", "left-top", DUCT.box),
        ("anatomy", "Where is liver located?", "left-bottom", LIVER.box),
        ("target", "What is monopolar curved scissors working on?", "cystic duct", SCISSORS.box),
        ("presence", "Is there a liver?", "yes", LIVER.box),
        ("presence", "Is there an irrigator?", "no", None),
        ("count", "How many tools are visible?", "1", None),
        ("phase", "What is the surgical phase?", "clipping and cutting", None),
    ]


@pytest.mark.parametrize("name", TYPES)
def test_each_type_reads_its_own_questions_and_marks_its_own_answers(name):
    extra = {"tags": {"phase": "Port_Placement"}, "presence": ["liver", "irrigator"]}
    pairs = [pair for pair in asked(SCISSORS, DUCT, LIVER, **extra) + asked(CLIP) if pair.type == name]
    assert pairs
    for pair in pairs:
        question, answer = in_english(pair)
        assert match_template(f"<image>\n{question} Reply in one word.", {}, [name])[0] == name
        assert answer_class(name, answer.upper()) == answer_class(name, pair.answer) != answer_class(name, "banana")


def test_the_organ_is_asked_only_where_it_is_told():
    unmarked = DUCT.model_copy(update={"operated": None})
    assert [pair.answer for pair in asked(unmarked) if pair.type == "organ"] == ["cystic_duct"]
    assert not [pair for pair in asked(unmarked, LIVER) if pair.type == "organ"]


@pytest.mark.parametrize(
    ("objects", "fields"),
    [
        ([SCISSORS], {"complete": []}),
        ([SCISSORS, CLIP], {}),
        ([SceneObject(name="hook")], {}),
        ([], {"questions": [Question(question="Is it safe?", answer="no")]}),
        ([], {"tags": {"phase": "preparation"}}),
    ],
)
def test_tools_are_counted_only_where_all_are_known(objects, fields):
    assert not [pair for pair in asked(*objects, **fields) if pair.type == "count"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [("Liver_Retractor", "tool"), ("L-hook", "tool"), ("cystic_plate", "organ"), ("Gall Bladder", "organ"),
     ("left ovary", "organ"), ("liver lesion", None), ("smoke", None)],
)  # fmt: skip
def test_kinds_that_a_name_tells(name, kind):
    assert guess_kind(english(name)) == kind
    assert fold(english(name)) == fold(name)


def test_a_name_of_unknown_kind_is_never_called_a_tool(workspace, tmp_path):
    source = labelme(tmp_path / "s", "case1_1", "Xylo", "grasper")
    said = {(pair.question, pair.answer) for pair in build_dataset("labelme", source).pairs()}
    assert {("What is the object in the left-top?", "Xylo"), ("What is the tool in the left-top?", "grasper")} < said
    assert ("What is the tool in the left-top?", "Xylo") not in said
    told = build_dataset("labelme", source, "told", tools=["xylo"])
    assert (told.manifest.vocabulary.objects, told.manifest.labelled) == ([], ["Xylo"])


def test_an_action_in_a_later_frame_makes_a_tool_in_all(workspace, tmp_path):
    qa(tmp_path, "Where is Xylo located?|left-top|11,21,41,51", frame=0)
    qa(tmp_path, "What is the state of xylo?|Idle|11,21,41,51", frame=1)
    dataset = build_dataset("vqla", tmp_path / "seq_2")
    assert [pair.type for pair in dataset.pairs()] == ["location", "tool", "action"]


@pytest.mark.parametrize(
    ("line", "type", "subject", "answer"),
    [
        ("What is the state of hook? Reply in one word.|Idle", "action", "hook", "Idle"),
        ("What is the state of the hook in one word?|Idle", "other", None, "Idle"),
        ("Where is gallbladder located?|upper left", "anatomy", "gallbladder", "left-top"),
        ("Is there an irrigator?|Yes", "presence", "irrigator", "yes"),
        ("Is there a hook near the liver?|yes", "other", None, "yes"),
        ("Is there a bleeding?|no", "other", None, "no"),
        ("How many tools are visible?|two", "count", None, "2"),
        ("How many tools are visible?|several", "other", None, "several"),
    ],
)
def test_imported_questions_get_their_type(workspace, tmp_path, line, type, subject, answer):
    qa(tmp_path, f"{line}|11,21,41,51")
    pair = next(build_dataset("vqla", tmp_path / "seq_2").pairs())
    assert (pair.type, pair.subject, pair.answer) == (type, subject, answer)


def test_presence_is_balanced_for_each_name_and_split(workspace, tmp_path):
    draw = random.Random(0)
    for number in range(80):
        names = [name for name, share in (("grasper", 0.8), ("grasper", 0.3), ("hook", 0.2)) if draw.random() < share]
        labelme(tmp_path / "s", f"case{number % 2}_{number}", *names)
    dataset = build_dataset("labelme", tmp_path / "s", questions=["presence"], train=["case0"], test=["case1"])
    counts = Counter((pair.split, pair.subject, pair.answer) for pair in dataset.pairs())
    assert len(counts) == 8
    assert all(count == counts[split, name, "no"] for (split, name, _), count in counts.items())
    blind, test, frames = Blind(), list(dataset.pairs("test")), dataset.frames()
    blind.learn(dataset.pairs("train"), frames)
    assert summarise(mark(test, blind.predict(test, frames), frames))["accuracy"] == 50


def test_a_users_tag_has_its_own_values_and_wording(workspace, tmp_path):
    source = labelme(tmp_path / "s", "case1_1", "hook", flags={"Lens Fog": True})
    names = put(
        tmp_path / "v.toml", '[tags]\nlens_fog = ["Yes", "No"]\n[questions]\n"lens fog" = "Is the lens fogged?"'
    )
    dataset = build_dataset("labelme", source, vocabulary=names, questions=["Lens-Fog", "target"])
    assert [(pair.type, pair.question, pair.answer) for pair in dataset.pairs()] == [
        ("lens_fog", "Is the lens fogged?", "Yes")
    ]
    assert "target" in found(dataset, "questions-unsupported")[0].message
    with pytest.raises(VqlaError, match="Did you mean 'location'"):
        build_dataset("labelme", source, questions=["locations"])
    with pytest.raises(VqlaError, match="a tag cannot be called 'count'"):
        build_dataset("labelme", source, vocabulary=put(names, "[tags]\ncount = []"))


def test_only_the_frames_on_disk(workspace, tmp_path, cli):
    source = voc(tmp_path / "s", ["v01_1", "v01_2", "v02_1"], images=False)
    assert "none of the 3 frames" in cli("vqla-data", "build", "voc", "--source", source, "--only-on-disk").stderr
    picture(source / "JPEGImages" / "v01_2.jpg")
    result = cli("vqla-data", "build", "voc", "--source", source, "--only-on-disk", "--train", "v01", "--test", "v02")
    assert "2 frames are not on disk" in result.stdout
    assert list(open_dataset("voc").frames()) == [("v01", 2)]


def test_max_frames_counts_frames_with_questions(workspace, tmp_path):
    for number in range(12):
        labelme(tmp_path / "s", f"case1_{number}", "hook" if number % 4 == 0 else "grasper")
    dataset = build_dataset("labelme", tmp_path / "s", tools=["hook"], questions=["location"], max_frames=3)
    assert sorted(pair.frame for pair in dataset.pairs()) == [0, 4, 8]


def test_version_1_counted_every_organ_as_operated_on(workspace, tmp_path):
    dataset = build_dataset("voc", voc(tmp_path / "s", ["v01_1"], ("liver", 1, 1, 50, 50), ("kidney", 60, 1, 99, 50)))
    assert not list(dataset.pairs()) and found(dataset, "labels-unasked")
    manifest = json.loads((dataset.folder / "manifest.json").read_bytes())
    del manifest["metric"]
    put(dataset.folder / "manifest.json", json.dumps(manifest | {"format_version": 1, "reader": "nextqa"}))
    old = open_dataset("voc")
    assert [pair.answer for scene in old.scenes() for pair in ask(scene, {})] == ["liver", "kidney"]
    assert old.manifest.metric == "wups"


def test_groups_join_spellings_but_not_kinds():
    groups = class_groups([["Grasper", "Suction", "suction"], ["grasper", "suction", "hook"]])
    assert groups == (["Suction"], ["Grasper", "suction"], ["hook"])
    assert [groups.group_of(label) for label in ("GRASPER", "Suction", "x")] == ["overlapping", "old_only", None]
