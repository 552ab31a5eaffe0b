"""Imported QA pairs: which type each is of, and which objects they show."""

import re
from collections import defaultdict

from vqla_data.build.boxes import Flag
from vqla_data.build.name_check import check_name
from vqla_data.questions.names import Names
from vqla_data.questions.templates import match_template
from vqla_data.questions.types import FREE, STANDARD, TYPES, QuestionType, question_type
from vqla_data.schema import Box, Frame, Question, Rule, SceneObject

CONTRADICTION = Rule("location-contradicts-box", "warning", "Correct the answer or the box; it was kept as written.")

MIDLINE_TOLERANCE = 2.0  # pixels; sources differ in how they round a centre
_MORE_THAN_A_NAME = re.compile(
    r"[,;]|(?:\S+\s+){6}|(?<!\S)(?:in|on|at|near|with|and|or|this|that|other|now|please|answer|reply)(?!\S)",
    re.IGNORECASE,
)


def _fills_slot(text: str, type: QuestionType, names: Names) -> bool:
    """Whether the text is a plain name. "The hook near the liver" is more, and makes its question a free one."""
    if type.slot == "{quadrant}":
        return bool(names.find(text, "quadrant"))
    if any(names.find(text, kind) for kind in ("organ", "tool", "object")):
        return True
    # "Is there a ...?" is asked of anything, so there a new name must be known for a tool or anatomy.
    plausible = type.name in STANDARD or names.kind_of(text) not in ("object", *names.vocabulary.closed)
    return plausible and not _MORE_THAN_A_NAME.search(text)


def _recognise(item: Question, names: Names) -> tuple[QuestionType, str] | None:
    """The question's type and the text in its slot; None for a free question, even one that sounds like a template."""
    vocabulary = names.vocabulary
    if not (match := match_template(item.question, vocabulary.questions, (*TYPES, *vocabulary.tags))):
        return None
    type, slot = question_type(match[0]), match[1]
    if slot and not _fills_slot(slot, type, names):
        return None
    if type.name == "location" and names.kind_of(slot) == "organ":
        type = TYPES["anatomy"]
    # A wrong answer to one of the benchmark's questions is an error. The other wordings are common in free questions.
    unlisted = type.answer_kind in vocabulary.closed and not names.find(item.answer, type.answer_kind)
    return (type, slot) if type.name in STANDARD or (type.admits(item.answer) and not unlisted) else None


def give_type(item: Question, frame: Frame, names: Names, flag: Flag) -> bool:
    """Set a question's type, and the classes of its answer and its subject. False if one of them cannot be right."""
    if not (recognised := _recognise(item, names)):
        item.type, item.answer = FREE, names.free_answer(item.answer)
        return True
    type, slot = recognised
    answer = (
        type.answer_key(item.answer) if type.fixed_answers else check_name(item.answer, type.answer_kind, names, flag)
    )
    if answer is None:
        return False
    if type.answer_kind in ("organ", "tool", "object"):
        item.subject = answer
    elif slot:
        kind = "tool" if type.answer_kind in ("action", "target") else names.kind_of(slot)
        item.subject = check_name(slot, kind, names, flag)
        if item.subject is None:
            return False
    item.type, item.answer = type.name, answer
    quadrant = answer if type.answer_kind == "quadrant" else names.find(slot, "quadrant")
    if item.box and quadrant:
        _check_quadrant(item, item.box, quadrant, frame, flag)
    return True


def _check_quadrant(item: Question, box: Box, said: str, frame: Frame, flag: Flag) -> None:
    x, y = box.centre
    near = (-MIDLINE_TOLERANCE, MIDLINE_TOLERANCE)
    fitting = {Box(x + dx, y + dy, x + dx, y + dy).quadrant(frame.width, frame.height) for dx in near for dy in near}
    if said not in fitting:
        flag(CONTRADICTION, f"{item.subject} is said to be {said}, but its box is {' or '.join(sorted(fitting))}")


def objects_of(questions: list[Question], names: Names) -> list[SceneObject]:
    """The objects that imported pairs show: anatomy, and tools with their actions and targets in the order asked."""
    answers: dict[tuple[str | None, str | None], list[str]] = defaultdict(list)
    for question in questions:
        answers[question.type, question.subject].append(question.answer)
    located = {(question.subject, question.box) for question in questions if question.type in ("location", "anatomy")}
    operated = {question.subject for question in questions if question.type == "organ"}
    objects = []
    for question in questions:
        name, box, type = question.subject, question.box, question.type
        names_it = type in ("organ", "tool", "object") and (name, box) not in located
        if name is None or box is None or not (names_it or type in ("location", "anatomy")):
            continue
        item = SceneObject(name=name, box=box, origin=question.origin, line=question.line)
        if type in ("organ", "anatomy"):
            item.kind, item.operated = "organ", name in operated
        else:
            item.kind = "object" if names.find(name, "object") and not names.find(name, "tool") else "tool"
            actions, targets = answers["action", name], answers["target", name]
            item.action, item.target = actions.pop(0) if actions else None, targets.pop(0) if targets else None
        objects.append(item)
    return objects
