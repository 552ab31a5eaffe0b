import pytest

from vqla_data.datasets.vocabularies import ENDOVIS18, M2CAI
from vqla_data.schema import QUADRANTS, Vocabulary, Wordings
from vqla_train.methods.analytic.reading import Lexicon, QuestionReader

TOOLS = ["bipolar_forceps", "grasper", "hook", "large_needle_driver", "monopolar_curved_scissors", "prograsp_forceps"]
TOOLS += ["specimenbag", "Left_Clamp", "Pinça"]
GERMAN = Wordings(
    organ="Welches Organ?", action="Was macht {tool}?", location="Wo ist {tool}?", tool="Was liegt {quadrant}?"
)


@pytest.fixture(scope="module")
def read():
    language = Lexicon()
    for vocabulary in (M2CAI, ENDOVIS18, Vocabulary(questions=GERMAN, aliases={"Haken": "hook"})):
        language.add(vocabulary)
    return QuestionReader(language, TOOLS, ["kidney"]).read


@pytest.mark.parametrize(
    ("question", "type", "names"),
    [
        ("Where is hook located?", "location", ["hook"]),
        ("where's the hook?", "location", ["hook"]),
        ("WHERE’S THE HOOK", "location", ["hook"]),
        ("Can you show me the hook, please?", "location", ["hook"]),
        ("Which quadrant is the hook in?", "location", ["hook"]),
        ("What is the position of the hook in this picture?", "location", ["hook"]),
        ("Where is the hook right now?", "location", ["hook"]),
        ("where are the graspers", "location", ["grasper"]),
        ("Where are the scissors?", "location", ["monopolar_curved_scissors"]),
        ("find the specimen bag", "location", ["specimenbag"]),
        ("where is the bag", "location", ["specimenbag"]),
        ("where is the needle driver", "location", ["large_needle_driver"]),
        ("where are the forceps", "location", ["bipolar_forceps", "prograsp_forceps"]),
        ("where is the grapser", "location", ["grasper"]),
        ("where is the left clamp", "location", ["Left_Clamp"]),
        ("where is the pinça", "location", ["Pinça"]),
        ("where is the kidney", "location", ["kidney"]),
        ("where is the instrument", "location", TOOLS),
        ("Wo ist Haken?", "location", ["hook"]),
        ("Where is stapler located?", "location", []),
        ("Wo ist Banane?", "location", []),
        ("where is the banana", "location", []),
        ("where are the cadiere forceps", "location", []),
        ("What is the state of bipolar_forceps?", "action", ["bipolar_forceps"]),
        ("what's the bipolar doing", "action", ["bipolar_forceps"]),
        ("What is the hook being used for?", "action", ["hook"]),
        ("Was macht grasper?", "action", ["grasper"]),
        ("Is there a hook?", "presence", ["hook"]),
        ("do you see the grasper in this frame", "presence", ["grasper"]),
        ("What organ is being operated?", "organ", []),
        ("which organ is this", "organ", []),
        ("What tissue is the surgeon working on?", "organ", []),
        ("welches organ", "organ", []),
    ],
)
def test_questions_about_an_object(read, question, type, names):
    request = read(question)
    assert (request.type, request.names) == (type, names)


@pytest.mark.parametrize(
    ("question", "quadrants"),
    [
        ("What is the tool in the left-top?", ["left-top"]),
        ("Which instrument is in the lower right corner?", ["right-bottom"]),
        ("what's at the topright", ["right-top"]),
        ("What is in the bottom left right now?", ["left-bottom"]),
        ("Was liegt right-top?", ["right-top"]),
        ("What tool is on the left?", ["left-top", "left-bottom"]),
        ("what tool is this", list(QUADRANTS)),
    ],
)
def test_questions_about_a_place(read, question, quadrants):
    request = read(question)
    assert (request.type, list(request.quadrants)) == ("tool", quadrants)


@pytest.mark.parametrize(
    ("question", "type", "names"),
    [
        ("Where is the left grasper?", "location", ["grasper"]),
        ("Where is left grasper located?", "location", ["grasper"]),
        ("What is the tool on the left doing right now?", "action", TOOLS),
        ("Is the hook on the left?", "presence", ["hook"]),
    ],
)
def test_a_side_chooses_among_objects(read, question, type, names):
    request = read(question)
    assert (request.type, request.names, request.quadrants) == (type, names, ["left-top", "left-bottom"])


@pytest.mark.parametrize(
    "question",
    [
        "How many tools are there?",
        "What colour is the hook?",
        "What colour is the tool in the top left?",
        "Is the hook touching the kidney?",
        "Is it raining?",
        "Where?",
        "Where should the hook go next?",
        "What is the phase of the operation?",
        "What is the tool in the surgeon's left hand?",
        "What is the hook?",
        "???",
    ],
)
def test_other_questions_are_not_forced_into_a_template(read, question):
    assert read(question) is None
