"""From a scene as it was read to a checked one: known names, clipped boxes, and only the wanted tools."""

from collections import defaultdict

from vqla_data import limits
from vqla_data.build.boxes import Flag, check_box
from vqla_data.questions.names import AnswerKind, Names, fold
from vqla_data.questions.templates import ANSWER_KINDS, FREE, match_template
from vqla_data.schema import Box, Frame, Question, Report, Rule, Scene, SceneObject
from vqla_data.source.faults import EMPTY

UNKNOWN = Rule("answer-unknown", "error", "Correct the name, or add it or an alias for it with --vocabulary.")
WRONG_TYPE = Rule("answer-wrong-type", "error", "Give an answer of the kind that the question asks for.")
BAD_TEXT = Rule("text-invalid", "error", f"Write a question and an answer of 1 to {limits.TEXT_CHARACTERS} characters.")
CROWDED = Rule("frame-crowded", "error", "Check that the labels of many frames do not all name this one.")
CONTRADICTION = Rule("location-contradicts-box", "warning", "Correct the answer or the box; it was kept as written.")
DUPLICATE = Rule("box-duplicate", "warning", "Remove one of the two, unless there really are two.")
DOUBTFUL = Rule("needs-review", "warning", "Nothing is asked about it until it is corrected in `vqla-data annotate`.")

MIDLINE_TOLERANCE = 2.0  # pixels; sources differ in how they round a centre
ARTICLES = {"organ": "an organ", "tool": "a tool", "action": "an action", "quadrant": "a quadrant"}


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
        if scene.labelled and not given and not scene.questions and scene.source_digest is None:
            flag(None)(EMPTY, "the frame has no labels")
        objects = [item for item in given if self._object(item, scene.frame, flag(item.line))]
        questions = [item for item in scene.questions if self._question(item, scene.frame, flag(item.line))]
        if not scene.templated and not given:
            objects = objects_of(questions)
        by_name: dict[str, list[SceneObject]] = defaultdict(list)
        for item in objects:
            if any(item.box.iou(other.box) > 0.95 for other in by_name[item.name][-50:]):
                flag(item.line)(DUPLICATE, f"{item.name} is labelled twice in one place")
            by_name[item.name].append(item)
        scene.objects = [item for item in objects if item.kind == "organ" or self.wants(item.name)]
        scene.excluded = [item for item in objects if item.kind == "tool" and not self.wants(item.name)]
        scene.questions = [question for question in questions if self._wanted(question, scene)]
        return scene

    def _wanted(self, question: Question, scene: Scene) -> bool:
        if question.type not in ("action", "location", "tool"):
            return True
        size = scene.frame.width, scene.frame.height
        if question.type == "tool" and question.box:
            quadrant = question.box.quadrant(*size)
            if any(item.box.quadrant(*size) == quadrant for item in scene.excluded):
                return False
        return self.wants(question.subject)

    def _name(self, name: str, kind: AnswerKind, flag: Flag) -> str | None:
        if found := self.names.find(name, kind):
            return found
        misplaced = kind != "quadrant" and self.names.find(name, "quadrant")
        if not misplaced and len(name) <= limits.TEXT_CHARACTERS and (found := self.names.resolve(name, kind)):
            return found
        if not name.strip():
            flag(UNKNOWN, f"the {kind} has no name")
        elif other := next(iter(self.names.meanings(name)), None):
            flag(WRONG_TYPE, f"'{name}' is {ARTICLES[other]}, where {ARTICLES[kind]} is expected")
        else:
            flag(UNKNOWN, f"'{name[:80]}' is not a known {kind}. {self.names.suggest(name[:80], kind)}")
        return None

    def _object(self, item: SceneObject, frame: Frame, flag: Flag) -> bool:
        if not self.names.find(item.name, item.kind):
            if self.names.is_organ(item.name):
                item.kind = "organ"
            elif self.names.find(item.name, "tool"):
                item.kind = "tool"
        # A doubtful object may be of no known class; it keeps its name and adds none to the vocabulary.
        if item.doubt:
            name: str | None = self.names.find(item.name, item.kind) or item.name
        else:
            name = self._name(item.name, item.kind, flag)
        if item.kind == "organ":
            item.action = None
        action = self._name(item.action, "action", flag) if item.action else None
        box = check_box(item.box, frame, flag)
        if name is None or box is None or (item.action and action is None):
            return False
        item.name, item.action, item.box = name, action, box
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
        type, slot = match_template(item.question, self.names.vocabulary.questions) or (FREE, "")
        if type == FREE or (type == "tool" and not self.names.find(slot, "quadrant")):
            item.type, item.answer = FREE, self.names.free_answer(item.answer)
            return True
        answer = self._name(item.answer, ANSWER_KINDS[type], flag)
        subject = self._name(slot, "tool", flag) if type in ("action", "location") else answer
        if answer is None or subject is None:
            return False
        item.type, item.answer, item.subject = type, answer, subject
        if item.box and type in ("location", "tool"):
            said = answer if type == "location" else self.names.find(slot, "quadrant")
            x, y = item.box.centre
            near = (-MIDLINE_TOLERANCE, MIDLINE_TOLERANCE)
            fitting = {
                Box(x + dx, y + dy, x + dx, y + dy).quadrant(frame.width, frame.height) for dx in near for dy in near
            }
            if said not in fitting:
                flag(CONTRADICTION, f"{subject} is said to be {said}, but its box is {' or '.join(sorted(fitting))}")
        return True


def objects_of(questions: list[Question]) -> list[SceneObject]:
    """The objects that imported pairs show: organs, and tools with their actions in the order asked."""
    actions: dict[str | None, list[str]] = defaultdict(list)
    for question in questions:
        if question.type == "action":
            actions[question.subject].append(question.answer)
    located = {(question.subject, question.box) for question in questions if question.type == "location"}
    objects = []
    for question in questions:
        name, box = question.subject, question.box
        if name is None or box is None:
            continue
        if question.type == "organ":
            objects.append(SceneObject(name=name, kind="organ", box=box, origin=question.origin, line=question.line))
        elif question.type == "location" or (question.type == "tool" and (name, box) not in located):
            action = actions[name].pop(0) if actions[name] else None
            objects.append(SceneObject(name=name, box=box, action=action, origin=question.origin, line=question.line))
    return objects
