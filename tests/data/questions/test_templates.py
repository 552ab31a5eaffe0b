import pytest

from tests.data.building.sources import HOOK, errors, put, qa, said, voc
from vqla_data import VqlaError, build_dataset
from vqla_data.questions.templates import ask
from vqla_data.schema import Box, Frame, Scene, SceneObject, Wordings

FRAME = Frame(collection="c", video="v", frame=3, width=200, height=100)
KIDNEY = SceneObject(name="kidney", kind="organ", box=Box(50, 30, 120, 90))
HOOKING = SceneObject(name="hook", box=Box(80, 0, 120, 40), action="Cutting")


def pairs(*objects):
    return ask(Scene(frame=FRAME, objects=list(objects)), Wordings())


def test_each_object_gives_one_pair_a_type():
    assert [(pair.type, pair.question, pair.answer, pair.box) for pair in pairs(KIDNEY, HOOKING)] == [
        ("organ", "What organ is being operated?", "kidney", (50, 30, 120, 90)),
        ("action", "What is the state of hook?", "Cutting", (50, 0, 120, 90)),
        ("location", "Where is hook located?", "right-top", (80, 0, 120, 40)),  # its centre is on the midline
        ("tool", "What is the tool in the right-top?", "hook", (80, 0, 120, 40)),
    ]


def test_nothing_is_asked_about_a_doubtful_tool_or_its_quadrant():
    unsure = SceneObject(name="other", box=Box(150, 0, 190, 20), doubt="unknown type")
    assert [pair.type for pair in pairs(HOOKING, unsure)] == ["action", "location"]


def test_ids_are_distinct_and_survive_other_objects():
    ids = [pair.id for pair in pairs(KIDNEY, HOOKING, HOOKING)]
    assert len(set(ids)) == len(ids) == 7
    assert {pair.id for pair in pairs(HOOKING)} < set(ids)


def test_a_users_vocabulary_gives_names_aliases_and_wordings(workspace, tmp_path):
    text = 'tools = ["Häkchen"]\norgans = ["Galle"]\n[aliases]\nhook = "Häkchen"\n'
    text += '[questions]\nlocation = "Wo ist {tool}?"\n'
    vocabulary = put(tmp_path / "names.toml", text)
    source = voc(tmp_path / "source", ["v01_1"], HOOK, ("galle", 1, 1, 99, 99), images=False)
    dataset = build_dataset("voc", source, vocabulary=vocabulary)
    assert [pair[2:4] for pair in said(dataset)][:2] == [
        ("What organ is being operated?", "Galle"),
        ("Wo ist Häkchen?", "left-top"),
    ]
    qa(source, "wo ist  HOOK|upper left|11,21,41,51")
    assert [pair.type for pair in build_dataset("vqla", source, vocabulary=vocabulary).pairs()] == ["location", "tool"]
    assert (
        errors("voc", voc(source, ["v01_2"], ("Clip", 1, 1, 9, 9)), vocabulary=vocabulary)[0].code == "answer-unknown"
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('tool = ["a"]', "tool"),
        ("tools = [", "not a valid vocabulary"),
        ('[questions]\naction = "What?"', "must hold {tool}"),
        ('tools = ["hook"]\n[aliases]\nh = "hok"', "Did you mean 'hook'"),
        ('tools = ["é"]'.encode("latin-1"), "UTF-8"),
    ],
)
def test_a_bad_vocabulary_is_explained(workspace, tmp_path, text, words):
    with pytest.raises(VqlaError, match=words):
        build_dataset("voc", voc(tmp_path / "source", ["v01_1"]), vocabulary=put(tmp_path / "names.toml", text))


def test_without_a_vocabulary_a_well_known_organ_is_no_tool(workspace, tmp_path):
    dataset = build_dataset("voc", voc(tmp_path / "source", ["v01_1"], ("Gall Bladder", 1, 1, 99, 99)))
    assert [(pair.type, pair.answer) for pair in dataset.pairs()] == [("organ", "Gall Bladder")]
