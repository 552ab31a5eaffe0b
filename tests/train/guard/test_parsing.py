"""The questions that the parser was tuned on. The text files beside this one hold the others."""

import pytest

from vqla_data.datasets.vocabularies import ENDOVIS18, M2CAI
from vqla_data.schema import QUADRANTS, Vocabulary
from vqla_train.guard.lexicon import Lexicon
from vqla_train.guard.parsing import QuestionParser, Refusal

TOOLS = ["bipolar_forceps", "grasper", "hook", "large_needle_driver", "monopolar_curved_scissors", "prograsp_forceps"]
TOOLS += ["specimenbag", "clip_applier", "Left_Clamp", "Pinça"]
GERMAN = {"organ": "Welches Organ?", "action": "Was macht {tool}?", "location": "Wo ist {tool}?"}
GERMAN |= {"tool": "Was liegt {quadrant}?"}
LEFT = ["left-top", "left-bottom"]


@pytest.fixture(scope="module")
def parse():
    lexicon, own = Lexicon(), Vocabulary(questions=GERMAN, aliases={"Haken": "hook"}, tags={"smoke_level": ["low"]})
    for vocabulary in (M2CAI, ENDOVIS18, own):
        lexicon.add(vocabulary)
    return QuestionParser(lexicon, TOOLS, ["kidney", "gallbladder"]).parse


def lines(text):
    return [line.strip() for line in text.replace("|", "\n").splitlines() if line.strip()]


REWORDINGS = {
    ("location", "hook"): """Where is hook located? | where's the hook? | WHERE’S THE HOOK | Wo ist Haken?
        Can you show me the hook, please? | Which quadrant is the hook in? | Where is the hook right now?
        What is the position of the hook in this picture? | hook location | Where is the L-hook? | The hook is where?
        Can you see where the hook is? | Please highlight the hook instrument | On which side is the hook?
        Where does the hook appear? | Do you know where the hook is? | Where can the hook be seen?""",
    ("location", "monopolar_curved_scissors"): "Where are the scissors? | find the curved scissor",
    ("location", "specimenbag"): "find the specimen bag | where is the bag | where's the retrieval bag",
    ("location", "large_needle_driver"): "where is the needle driver | where is the needle holder",
    ("location", "bipolar_forceps", "prograsp_forceps"): "where are the forceps",
    ("location", "grasper"): "where is the grapser",
    ("location", "Left_Clamp"): "where is the left clamp",
    ("location", "Pinça"): "where is the pinça",
    ("location", "kidney"): "where is the kidney | show me the kidney | Where is kidney located?",
    ("location", *TOOLS): "where is the instrument",
    ("action", "bipolar_forceps"): "What is the state of bipolar_forceps? | what are the bipolar forceps doing",
    ("action", "hook"): "Was macht hook? | How is the hook being used? | What action does the hook perform?",
    ("target", "hook"): "What is hook working on? | What is the hook targeting? | Which organ is the hook used on?",
    ("presence", "hook"): """Is there a hook? | is the hook visible | Does the image show a hook? | Any hooks here?
        Can you tell me if there is a hook? | can you see the hook | Is the hook being used?""",
    ("organ",): """What organ is being operated? | which organ is this | welches organ | What is being operated on?
        What tissue is the surgeon working on? | What is the target organ?""",
    ("count",): "How many tools are there? | tool count | How many instruments are being used?",
    ("phase",): "What is the surgical phase? | What is the phase of the operation? | which step is being performed",
    ("smoke_level",): "What is the smoke level? | tell me the current smoke level",
}


@pytest.mark.parametrize(("meaning", "questions"), REWORDINGS.items())
def test_rewordings(parse, meaning, questions):
    found = {question: parse(question) for question in lines(questions)}
    read = {question: one if isinstance(one, Refusal) else (one.type, *one.names) for question, one in found.items()}
    assert read == dict.fromkeys(found, meaning)


@pytest.mark.parametrize(
    ("question", "type", "names", "quadrants"),
    [
        ("What is the tool in the left-top?", "tool", [], ["left-top"]),
        ("Which instrument is in the lower right corner?", "tool", [], ["right-bottom"]),
        ("what's at the topright", "tool", [], ["right-top"]),
        ("What is in the bottom left right now?", "tool", [], ["left-bottom"]),
        ("Was liegt right-top?", "tool", [], ["right-top"]),
        ("What tool is on the left-hand side?", "tool", [], LEFT),
        ("what tool is this", "tool", [], list(QUADRANTS)),
        ("Where is the left grasper?", "location", ["grasper"], LEFT),
        ("Where is left grasper located?", "location", ["grasper"], LEFT),
        ("What is the tool on the left doing right now?", "action", TOOLS, LEFT),
        ("Is the hook on the left?", "presence", ["hook"], LEFT),
    ],
)
def test_places(parse, question, type, names, quadrants):
    request = parse(question)
    assert (request.type, request.names, list(request.quadrants)) == (type, names, quadrants)


REFUSALS = {
    "was never learned; the model knows": """Where is stapler located? | Wo ist Banane? | where is the banana
        where are the cadiere forceps | Where is the needle? | Where is the clip? | where is the bladder""",
    "does not understand": """Where is the other grasper? | Where is the bleeding near the grasper? | banana
        Where is the other grasper located? | Is it safe to clip here? | What colour is the hook? | Is it raining?
        Is the hook touching the kidney? | Where should the hook go next? | Where can the hook be placed?
        Where is the top of the hook? | Which part of the kidney is visible?
        What is the tool in the surgeon's left hand?
        Is there no hook? | Where was the hook? | Where is grasper 2? | What is the right tool to use?""",
    "several things": "What instruments are visible? | where are the graspers | Show the hook in the bag",
    "never learned": """Where? | What is the hook? | ??? | Is this a hook? | What is a hook used for? | Is the hook on?
        Where is the left kidney? | Which tool is working on the kidney? | How is the kidney? | Is the hook working?
        Is the hook in the gallbladder?
        What is the surgeon doing? | What operation is being performed? | Is this the right tool?
        Is the hook a tool?""",
}


@pytest.mark.parametrize(("reason", "questions"), REFUSALS.items())
def test_refusals(parse, reason, questions):
    found = {question: parse(question) for question in lines(questions)}
    assert {question: one for question, one in found.items() if reason not in getattr(one, "reason", "")} == {}
