"""From a scene as it was read to a checked one: known names, clipped boxes, and only the wanted tools."""

import re
from collections import defaultdict

from vqla_data import limits
from vqla_data.build.boxes import Flag, check_box
from vqla_data.questions.names import AnswerKind, Names, fold
from vqla_data.questions.templates import match_template
from vqla_data.questions.types import FREE, STANDARD, TYPES, question_type, tag_name
from vqla_data.schema import NAME_KINDS, Box, Frame, Interaction, ObjectKind, Question, Report, Rule, Scene, SceneObject
from vqla_data.source.faults import EMPTY

UNKNOWN = Rule("answer-unknown", "error", "Correct the name, or add it or an alias for it with --vocabulary.")
WRONG_TYPE = Rule("answer-wrong-type", "error", "Give an answer of the kind that the question asks for.")
BAD_TEXT = Rule("text-invalid", "error", f"Write a question and an answer of 1 to {limits.TEXT_CHARACTERS} characters.")
CROWDED = Rule("frame-crowded", "error", "Check that the labels of many frames do not all name this one.")
CONTRADICTION = Rule("location-contradicts-box", "warning", "Correct the answer or the box; it was kept as written.")
BAD_TAG = Rule("tag-invalid", "error", "Rename the tag.")
DUPLICATE = Rule("box-duplicate", "warning", "Remove one of the two, unless there really are two.")
DOUBTFUL = Rule("needs-review", "warning", "Nothing is asked about it until it is corrected in `vqla-data annotate`.")

MIDLINE_TOLERANCE = 2.0  # pixels; sources differ in how they round a centre
_MORE_THAN_A_NAME = re.compile(
    r"[,;]|(?:\S+\s+){6}|(?<!\S)(?:in|on|at|near|with|and|or|this|that|other|now|please|answer|reply)(?!\S)",
    re.IGNORECASE,
)
ARTICLES = {
    "organ": "an organ", "tool": "a tool", "object": "an object", "action": "an action", "target": "a target",
    "quadrant": "a quadrant",
}  # fmt: skip


class Cleaner:
    """Cleaning a scene twice gives what cleaning it once does. Records with errors are reported and left out."""

    def __init__(self, names: Names, tools: list[str], report: Report) -> None:
        self.names, self.report = names, report
        self.wanted = {fold(names.find(tool, "tool") or tool) for tool in tools}

    def wants(self, tool: str | None) -> bool:
        return not self.wanted or tool is None or fold(tool) in self.wanted

    def __call__(self, scene: Scene) -> Scene:
        def flag(line: int | None) -> Flag:
            return lambda rule, message: self.report(rule(message, scene.file, line, scene.frame.key))

        given = [*scene.objects, *scene.excluded]
        # Imported pairs come back with the objects that they show, so the two are counted apart.
        if max(len(given), len(scene.questions)) > limits.LABELS_PER_FRAME:
            flag(None)(CROWDED, f"the frame has more than the limit of {limits.LABELS_PER_FRAME:,} labels")
            return Scene(frame=scene.frame, split=scene.split, labelled=False, file=scene.file)
        if (
            scene.labelled
            and not given
            and not (scene.questions or scene.tags or scene.complete or scene.source_digest)
        ):
            flag(None)(EMPTY, "the frame has no labels")
        scene.tags = dict(filter(None, (self._tag(tag, value, flag(None)) for tag, value in scene.tags.items())))
        objects = [item for item in given if self._object(item, scene.frame, flag(item.line))]
        questions = [item for item in scene.questions if self._question(item, scene.frame, flag(item.line))]
        if len(objects) < len(given):
            scene.complete = []  # what was left out is still in the picture
        if not scene.templated and not given:
            objects = objects_of(questions, self.names)
        by_name: dict[str, list[SceneObject]] = defaultdict(list)
        for item in objects:
            if item.box and any(other.box and item.box.iou(other.box) > 0.95 for other in by_name[item.name][-50:]):
                flag(item.line)(DUPLICATE, f"{item.name} is labelled twice in one place")
            by_name[item.name].append(item)
        scene.objects = [item for item in objects if item.kind == "organ" or self.wants(item.name)]
        scene.excluded = [item for item in objects if item.kind != "organ" and not self.wants(item.name)]
        scene.questions = [question for question in questions if self._wanted(question, scene)]
        return scene

    def settle(self, scene: Scene) -> None:
        """Once all scenes are cleaned: a name that any frame showed to be a tool or anatomy is that in every frame."""
        for item in (*scene.objects, *scene.excluded):
            if item.kind == "object":
                item.kind = self.names.kind_of(item.name)
                item.name = self.names.find(item.name, item.kind) or item.name

    def _wanted(self, question: Question, scene: Scene) -> bool:
        if question.type not in ("action", "location", "tool", "object", "target"):
            return True
        size = scene.frame.width, scene.frame.height
        if question.type in ("tool", "object") and question.box:
            quadrant = question.box.quadrant(*size)
            if any(item.box and item.box.quadrant(*size) == quadrant for item in scene.excluded):
                return False
        return self.wants(question.subject)

    def _name(self, name: str, kind: AnswerKind, flag: Flag) -> str | None:
        if found := self.names.find(name, kind):
            return found
        misplaced = kind in NAME_KINDS and self.names.find(name, "quadrant")
        if not misplaced and len(name) <= limits.TEXT_CHARACTERS and (found := self.names.resolve(name, kind)):
            return found
        if not name.strip():
            flag(UNKNOWN, f"the {kind} has no name")
        elif other := next(iter(self.names.meanings(name)), None):
            flag(WRONG_TYPE, f"'{name}' is {ARTICLES[other]}, where {ARTICLES.get(kind, f'a {kind}')} is expected")
        else:
            flag(UNKNOWN, f"'{name[:80]}' is not a known {kind}. {self.names.suggest(name[:80], kind)}")
        return None

    def _tag(self, tag: str, value: str, flag: Flag) -> tuple[str, str] | None:
        try:
            tag = tag_name(tag)
        except ValueError as error:
            flag(BAD_TAG, str(error))
            return None
        found = self._name(value, tag, flag) if value.strip() else None
        return (tag, found) if found else None

    def _kind(self, name: str, said: ObjectKind = "object") -> ObjectKind:
        """A name in --tools is a tool, unless its source says otherwise."""
        return self.names.kind_of(name, "tool" if said == "object" and fold(name) in self.wanted else said)

    def _interactions(self, item: SceneObject, flag: Flag) -> bool:
        known = []
        for given in item.interactions if item.kind == "tool" else ():
            action = self._name(given.action, "action", flag) if given.action else None
            target = self._name(given.target, "target", flag) if given.target else None
            if (given.action and not action) or (given.target and not target):
                return False
            known.append((action, target))
        (item.action, item.target), *others = list(dict.fromkeys(known)) or [(None, None)]
        item.also = [Interaction(action=action, target=target) for action, target in others]
        return True

    def _object(self, item: SceneObject, frame: Frame, flag: Flag) -> bool:
        acts = item.kind == "object" and (item.action or item.target)
        item.kind = self._kind(item.name, "tool" if acts else item.kind)
        # A doubtful object may be of no known class; it keeps its name and adds none to the vocabulary.
        if item.doubt:
            name: str | None = self.names.find(item.name, item.kind) or item.name
        else:
            name = self._name(item.name, item.kind, flag)
        known = self._interactions(item, flag)
        box = item.box and check_box(item.box, frame, flag)
        if name is None or not known or (item.box and box is None):
            return False
        item.name, item.box = name, box
        if item.doubt:
            flag(DOUBTFUL, f"{name}: {item.doubt}")
        return True

    def _question(self, item: Question, frame: Frame, flag: Flag) -> bool:
        item.question, item.answer = (text.replace("\xa0", " ").strip() for text in (item.question, item.answer))
        if not all(0 < len(text) <= limits.TEXT_CHARACTERS for text in (item.question, item.answer)):
            flag(BAD_TEXT, "the question or the answer is empty or too long")
            return False
        if item.box:
            item.box = check_box(item.box, frame, flag)
            if item.box is None:
                return False
        if item.type is not None:
            return True
        vocabulary = self.names.vocabulary
        type, slot = match_template(item.question, vocabulary.questions, (*TYPES, *vocabulary.tags)) or (FREE, "")
        if not self._follows(type, slot, item.answer):
            item.type, item.answer = FREE, self.names.free_answer(item.answer)
            return True
        if not self._type_question(item, type, slot, flag):
            return False
        if item.box and (said := self.names.find(item.answer if slot else "", "quadrant") or self._quadrant(slot)):
            _check_quadrant(item, item.box, said, frame, flag)
        return True

    def _quadrant(self, text: str) -> str | None:
        return self.names.find(text, "quadrant")

    def _follows(self, type: str, slot: str, answer: str) -> bool:
        """Whether a question that has a type's wording is really of that type, and not a free one that sounds alike."""
        if type in ("tool", "object"):
            return bool(self._quadrant(slot))
        if type in STANDARD:
            return self._is_name(slot) or not _MORE_THAN_A_NAME.search(slot)
        if type == FREE:
            return False
        if slot and not (self._is_name(slot) or self._may_be_new_name(slot)):
            return False
        found = question_type(type)
        if found.answer_kind in self.names.vocabulary.closed:
            return bool(self.names.find(answer, found.answer_kind))
        return found.admits(answer)

    def _may_be_new_name(self, text: str) -> bool:
        """Whether words that the dataset has not used yet plainly name a tool or anatomy."""
        kind = self.names.kind_of(text)
        return kind not in ("object", *self.names.vocabulary.closed) and not _MORE_THAN_A_NAME.search(text)

    def _is_name(self, text: str) -> bool:
        """Whether this is a class of the dataset. "A hook near the liver" is not, though it names a tool."""
        return any(self.names.find(text, kind) for kind in ("organ", "tool", "object"))

    def _type_question(self, item: Question, type: str, slot: str, flag: Flag) -> bool:
        """Give an imported question its type, and the classes of its answer and its subject."""
        found, subject = question_type(type), None
        if found.fixed_answers:
            answer: str | None = found.answer_key(item.answer)
        else:
            answer = self._name(item.answer, found.answer_kind, flag)
        if found.answer_kind in ("organ", "tool", "object"):
            subject = answer
        elif slot:
            kind = {"action": "tool", "target": "tool", "anatomy": "organ"}.get(type) or self._kind(slot)
            type = "anatomy" if (type, kind) == ("location", "organ") else type
            if (subject := self._name(slot, kind, flag)) is None:
                return False
        if answer is not None:
            item.type, item.answer, item.subject = type, answer, subject
        return answer is not None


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
