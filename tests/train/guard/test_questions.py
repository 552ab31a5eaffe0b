from pathlib import Path
from types import SimpleNamespace

import pytest

from vqla_data.questions.types import TYPES
from vqla_data.schema import QUADRANTS, QAPair, Vocabulary
from vqla_train.guard.parsing import Refusal
from vqla_train.guard.questions import LearnedQuestions, QuestionGuard

TOOLS = ["grasper", "bipolar", "hook", "scissors", "clipper", "irrigator", "specimenbag"]
ORGANS = ["gallbladder", "cystic_duct", "cystic_artery", "liver"]
FILLERS = {"{tool}": TOOLS, "{organ}": ORGANS, "{name}": TOOLS + ORGANS, "{quadrant}": QUADRANTS, "": [""]}


def pairs_of(question, type="other", videos=("v1", "v2"), frames=2):
    fields = {"id": "", "split": "train", "type": type, "question": question, "answer": "x", "box": None}
    return [QAPair(**fields, video=video, frame=frame) for video in videos for frame in range(frames)]


def guard_after(types, more=(), wordings=None):
    asked = [(TYPES[name].question(wordings or {}, one), name) for name in types for one in FILLERS[TYPES[name].slot]]
    vocabulary = Vocabulary(tools=TOOLS, organs=ORGANS, questions=wordings or {})
    learned, pairs = LearnedQuestions(), [pair for question in asked for pair in pairs_of(*question)]
    learned.learn([*pairs, *more], SimpleNamespace(vocabulary=vocabulary, labelled=TOOLS + ORGANS))
    return QuestionGuard(LearnedQuestions.model_validate_json(learned.model_dump_json()))


def given(guard, question):
    checked = guard.check(question)
    return "unknown" if isinstance(checked, Refusal) else checked.question


@pytest.mark.parametrize("file", ["held_out.txt", "independent.txt"])
def test_held_out_questions(file):
    guard, rewordings, misleading, refused = guard_after(TYPES.keys() - {"object"}), 0, [], []
    for line in Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines()[2:]:
        question, label = line.split(" | ")
        type, _, filler = label.partition(" ")
        expected, found = TYPES[type].question({}, filler) if type in TYPES else type, given(guard, question)
        rewordings += type in TYPES
        if found != expected:
            (refused if found == "unknown" else misleading).append((question, found))
    assert len(misleading) <= 2, misleading
    assert len(refused) <= 0.1 * rewordings, refused


@pytest.mark.parametrize("name", TYPES)
def test_a_type_is_answered_in_the_stages_own_wording_and_only_if_it_was_learned(name):
    type = TYPES[name]
    wordings, filler = {name: f"Frage {type.slot} eins?"}, FILLERS[type.slot][0]
    standard = type.question({}, filler)
    assert given(guard_after([name], wordings=wordings), standard) == type.question(wordings, filler)
    assert "never learned" in guard_after(["count" if name == "phase" else "phase"]).check(standard).reason


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("Where is the left grasper?", "location question was never learned; one that was is 'Where is"),
        ("Which tool is this?", "one that was is 'What is the tool in the"),
        ("Where is the instrument?", "may mean"),
        ("Where is the liver?", "never learned"),
        ("Where is grasper located? I mean the other one.", "only one of these sentences"),
    ],
)
def test_what_is_understood_but_was_not_learned_is_refused(question, reason):
    assert reason in guard_after(["location", "tool"]).check(question).reason


def test_a_guess_is_noted():
    assert guard_after(["location"]).check("where's the grapser") == (
        "Where is grasper located?",
        "'grapser' was read as grasper",
    )


def test_free_questions_are_known_without_their_text_and_private_ones_not_at_all():
    common = pairs_of("Is the lens fogged?")
    private = pairs_of("Is this Jane Doe's scar?", videos=["v1"], frames=9) + pairs_of("Was it?", frames=1)
    guard = guard_after(["location"], common + private)
    assert given(guard, "please, is lens fogged") != "unknown"
    assert given(guard, "Is the lens not fogged?") == "unknown"
    assert "fogged" not in guard.learned.model_dump_json()
    assert guard.learned == guard_after(["location"], common).learned


def test_after_an_open_ended_stage_known_words_are_enough():
    questions = [f"Is the thing{first} beside the thing{second}?" for first in range(16) for second in range(first)]
    guard = guard_after([], [pair for text in questions for pair in pairs_of(text) + pairs_of(f"Why {text}")])
    assert given(guard, "Is thing0 beside thing15?") != "unknown"
    assert given(guard, "Is thing0 under thing15?") == "unknown"


def test_a_model_of_format_1_keeps_its_questions():
    keys = ["where is bipolar forceps located", "wo ist haken"]
    guard = QuestionGuard(LearnedQuestions.from_version_1(["bipolar_forceps"], keys))
    found = [given(guard, text) for text in ("show the bipolar", "Wo ist Haken?", "What is the bipolar doing?")]
    assert found == ["Where is bipolar_forceps located?", "Wo ist Haken?", "unknown"]
