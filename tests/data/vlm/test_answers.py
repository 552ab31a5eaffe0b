import pytest

from vqla_data.schema import Question, Vocabulary
from vqla_data.vlm.choices import Choices
from vqla_data.vlm.prompts import sentences_of

QUESTIONS = {
    "tool": "What is the tool in the left-top?",
    "action": "What is the state of suction?",
    "location": "Where is hook located?",
    "phase": "What is the surgical phase?",
    "presence": "Is there a hook?",
    "count": "How many tools are visible?",
    "other": "Which is nearer?\nA. liver\nB. cystic duct",
    "grade": "What is the grade?",
}


@pytest.fixture(scope="module")
def choices():
    vocabulary = Vocabulary(
        tools=["grasper", "hook", "suction", "clip_applier", "specimenbag", "scissors", "monopolar_curved_scissors"],
        actions=["Idle", "Suction", "clip", "retract", "Cutting"],
        tags={"phase": ["clipping-and-cutting", "preparation"], "grade": ["1-2", "12"]},
        aliases={"forceps": "grasper"},
    )
    free = [Question(question=QUESTIONS["other"], answer=answer) for answer in ("liver", "cystic_duct")]
    found = Choices()
    found.add(vocabulary, [*free, Question(question="Is it safe?", answer="yes")])
    return Choices.model_validate_json(found.model_dump_json())


@pytest.mark.parametrize(
    ("type", "reply", "answer"),
    [
        ("tool", "grasper.", "grasper"),
        ("tool", "The answer is hook. <box>[[1, 2, 3, 4]]</box>", "hook"),
        ("tool", "**Specimen Bag**", "specimenbag"),
        ("tool", "I can see a pair of Monopolar Curved Scissors here.", "monopolar_curved_scissors"),
        ("tool", "Those are forceps", "grasper"),
        ("tool", "Two graspers.", "grasper"),
        ("tool", "<think>A grasper? Or scissors.</think>\nIt's a hook", "hook"),
        ("tool", "It could be a grasper or a hook.\n\n### Final Answer:\n\nhook", "hook"),
        ("tool", "Answer: hook\nExplanation: a grasper has jaws.", "hook"),
        ("tool", "<answer>hook</answer> Unlike a grasper, it is bent.", "hook"),
        ("tool", '```json\n{"answer": "hook", "bbox_2d": [1, 2, 3, 4]}\n```', "hook"),
        ("tool", "It is not a grasper but a hook.", "hook"),
        ("tool", "A hook, not a grasper.", "hook"),
        ("tool", "A) grasper B) hook C) scissors\nANSWER: B", "hook"),
        ("action", "The suction is idle.", "Idle"),
        ("action", "Suction", "Suction"),
        ("action", "The clip applier is retracting the liver", "retract"),
        ("location", "The hook is in the upper left corner.", "left-top"),
        ("location", "bottom-right\nhook<loc_1><loc_2><loc_3><loc_4>", "right-bottom"),
        ("phase", "This is Clipping and Cutting.", "clipping-and-cutting"),
        ("presence", "Yes, but no grasper.", "yes"),
        ("presence", "No, not clearly visible.", "no"),
        ("presence", "There is no hook in the image.", "no"),
        ("presence", "There is a hook.", "yes"),
        ("count", "Two tools are visible.", "2"),
        ("count", "None.", "0"),
        ("count", "There are no tools.", "0"),
        ("count", "1 [10, 2, 3, 4]", "1"),
        ("other", "ANSWER: B", "cystic_duct"),
        ("grade", "1-2", "1-2"),
        ("grade", "12", "12"),
    ],
)
def test_the_answer_is_read_out_of_prose(choices, type, reply, answer):
    assert choices.read(type, QUESTIONS[type], reply) == answer


@pytest.mark.parametrize(
    ("type", "reply"),
    [
        ("tool", "grasper or hook"),
        ("tool", "A grasper and a hook."),
        ("tool", "hook/needle"),
        ("tool", "A hook or something else."),
        ("tool", "It is not a hook."),
        ("tool", "This isn’t a hook"),
        ("tool", "The answer is not hook."),
        ("tool", "No hook is visible."),
        ("tool", "The hook is not visible."),
        ("tool", "The hook is absent."),
        ("tool", "Neither a grasper nor a hook."),
        ("tool", "I cannot tell whether it is a hook."),
        ("tool", "Is it a hook?"),
        ("tool", "Answer: hook\nAnswer: grasper"),
        ("tool", "<think>It is a hook"),
        ("tool", "ANSWER: C"),
        ("tool", "A fishhook."),
        ("tool", ""),
        ("action", "A clip applier."),
        ("location", "top left or right"),
        ("location", "left"),
        ("presence", "Yes or no"),
        ("presence", "Yes. No."),
        ("presence", "I don't know if there is a hook."),
        ("count", "2 or 3"),
        ("count", "2-3"),
        ("count", "2.5"),
        ("count", "More than two."),
    ],
)
def test_no_reply_is_right_by_luck(choices, type, reply):
    assert choices.read(type, QUESTIONS[type], reply) is None


def test_a_free_question_with_yes_for_an_answer_also_takes_no(choices):
    assert choices.allowed(choices.kind("other", "is it safe")) == ["no", "yes"]


@pytest.mark.parametrize(
    "turn",
    [
        "<image>\nHow many tools?",
        "How many tools? Answer the question with a single phrase.\n<image>",
        "You are an assistant with expertise. Given a scene, answer the question in 1-5 words. How many tools?",
        "Answer this question briefly: How many tools?",
    ],
)
def test_a_question_is_taken_out_of_its_prompt(turn):
    assert sentences_of(turn) == ["How many tools?"]
