"""The English words that the parser understands, each as the cue that it gives. Any other word stops an answer."""

import re
from enum import Enum, auto


class Cue(Enum):
    FILLER = auto()
    """Changes no question's meaning."""
    WHAT = auto()
    VISIBLE = auto()
    """That something is in the picture."""
    WHERE = auto()
    LOCATED = auto()
    REGION = auto()
    PLACE = auto()
    """Left, right, top or bottom."""
    TOOL = auto()
    TOOLS = auto()
    ORGAN = auto()
    ACTION = auto()
    USED = auto()
    HOW = auto()
    WORKED_ON = auto()
    SURGERY = auto()
    COUNT = auto()
    PHASE = auto()
    NAME = auto()
    """A name of the model's lexicon."""
    NAMES = auto()
    """Its plural."""
    A_NAME = auto()
    """A name after "a" or "an": "What is a hook used for?" is not about the picture."""
    TAG = auto()
    """The name of a label of the whole frame."""
    YES_OR_NO = auto()


_PHRASES = {
    Cue.FILLER: """a, an, the, this, that, these, it, its, is, are, s, be, being, in, on, at, of, to, for, from, by,
        with, within, into, toward, towards, upon, me, us, i, we, you, they, re, can, could, do, does, please, thanks,
        thank you, currently, current, now, right now, at the moment, at this moment, at this point, at present,
        presently, exactly, roughly, approximately, surgical, laparoscopic, robotic, endoscopic, in total, total,
        altogether, pair of, hey, hi, ok, so, just, mainly, main, primary""",
    Cue.WHAT: """what, whats, which, name, identify, tell, say, give, describe, report, specify, determine, classify,
        recognize, recognise, kind of, type of, sort of, called""",
    Cue.VISIBLE: """there, here, right here, see, seen, spot, visible, present, presence, shown, shows, showing,
        displayed, depicted, pictured, appear, appears, appearing, contain, contains, containing, include, includes,
        has, have, got, any, anywhere, somewhere, image, picture, frame, photo, scene, view, field of view, field,
        operative field, sight, video, screen, onscreen, shot, camera, looking at, exist, observe, observed""",
    Cue.WHERE: """where, wheres, whereabouts, locate, localise, localize, location, position, find, point, point out,
        pinpoint, highlight, mark, outline, indicate, detect, circle, box, bounding box, draw a box around, put a box
        around, draw a bounding box around, box around, bounding box around, coordinates""",
    Cue.LOCATED: """located, situated, positioned, placed, found, lie, lies, lying, sit, sits, sitting, occupy,
        occupies, occupying""",
    Cue.REGION: "quadrant, quarter, corner, side, hand side, hand corner, half, part, area, region, section, portion",
    Cue.TOOL: "tool, instrument, device, object, thing",
    Cue.TOOLS: "tools, instruments, devices",
    Cue.ORGAN: "organ, tissue, anatomy, anatomical structure, structure, body part, part of the body",
    Cue.ACTION: """state, status, action, activity, task, maneuver, manoeuvre, verb, doing, up to, used for, used to
        do, happening with, going on with""",
    Cue.USED: """used, using, in use, utilized, utilised, employed, perform, performs, performing, performed, carried
        out, carrying out, executing, done, happening, going on, underway, under way, in progress, ongoing, taking
        place""",
    Cue.HOW: "how",
    Cue.WORKED_ON: """operated, operating, operate, working, worked, work on, acting, acted, act on, acts on, target,
        targeted, targeting, targets, treated, treating, interacting, interact, interacts, applied, manipulating,
        manipulated, engaging, engaged with, used on, directed at, aimed at, undergoing, focus, of interest,
        involved""",
    Cue.SURGERY: "surgery, operation, procedure, surgeon, surgeons, workflow, operative, under surgery",
    Cue.COUNT: "how many, count, number",
    Cue.PHASE: "phase, stage, step, part of the surgery, part of the operation, part of the procedure",
}
PHRASES = {tuple(phrase.split()): cue for cue, listed in _PHRASES.items() for phrase in listed.split(",")}

NOT_ABOUT_NOW = {
    tuple(phrase.split()) for phrase in ("be placed", "be used", "be applied", "be done", "to do", "to be")
}
"""Made of known words, but they ask for advice."""

POLITE_START = re.compile(
    r"^((please|hey|hi|ok|so|kindly|help me|(can|could|would|will) you(?! (see|spot)\b)|do you know|let me know|"
    r"i (d|would) like (you )?to( know| see)?|i (want|need) (you )?to( know| see)?|i wonder|"
    r"(tell me|tell|say|check)(?= (if|whether))) )+"
)
YES_OR_NO_STARTS = frozenset({"is", "are", "does", "do", "can", "any", "if", "whether"})
IS_THIS_A = re.compile(r"^(is|are) (this|that|it|these|those) (the|a|an) ")
"""Asks what one thing is, which is not whether such a thing is anywhere in the picture."""

SIDES = {"left": "left", "right": "right", "leftmost": "left", "rightmost": "right"}
LEVELS = {"top": "top", "upper": "top", "bottom": "bottom", "lower": "bottom"}
PLACES = SIDES | LEVELS
