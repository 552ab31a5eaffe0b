"""From a scene as it was read to a checked one: known names, clipped boxes, and only the wanted tools."""

from collections import defaultdict

from vqla_data import limits
from vqla_data.build.boxes import Flag, check_box
from vqla_data.build.imported import give_type, objects_of
from vqla_data.build.name_check import check_name
from vqla_data.questions.names import Names, fold
from vqla_data.questions.types import tag_name
from vqla_data.schema import Frame, Interaction, Question, Report, Rule, Scene, SceneObject
from vqla_data.source.faults import EMPTY

BAD_TEXT = Rule("text-invalid", "error", f"Write a question and an answer of 1 to {limits.TEXT_CHARACTERS} characters.")
CROWDED = Rule("frame-crowded", "error", "Check that the labels of many frames do not all name this one.")
BAD_TAG = Rule("tag-invalid", "error", "Rename the tag.")
DUPLICATE = Rule("box-duplicate", "warning", "Remove one of the two, unless there really are two.")
DOUBTFUL = Rule("needs-review", "warning", "Nothing is asked about it until it is corrected in `vqla-data annotate`.")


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
        said_to_be_empty = scene.complete or scene.source_digest
        if scene.labelled and not (given or scene.questions or scene.tags or said_to_be_empty):
            flag(None)(EMPTY, f"frame {scene.frame.frame} of {scene.frame.video} has no labels")
        if scene.tags:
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

    def _tag(self, tag: str, value: str, flag: Flag) -> tuple[str, str] | None:
        try:
            tag = tag_name(tag)
        except ValueError as error:
            flag(BAD_TAG, str(error))
            return None
        found = check_name(value, tag, self.names, flag) if value.strip() else None
        return (tag, found) if found else None

    def _interactions(self, item: SceneObject, flag: Flag) -> bool:
        if item.action is None and item.target is None and not item.also:
            return True
        known = []
        for given in item.interactions if item.kind == "tool" else ():
            action = check_name(given.action, "action", self.names, flag) if given.action else None
            target = check_name(given.target, "target", self.names, flag) if given.target else None
            if (given.action and not action) or (given.target and not target):
                return False
            known.append((action, target))
        (item.action, item.target), *others = list(dict.fromkeys(known)) or [(None, None)]
        item.also = [Interaction(action=action, target=target) for action, target in others]
        return True

    def _object(self, item: SceneObject, frame: Frame, flag: Flag) -> bool:
        # Whatever has an action, or is named in --tools, is a tool unless its source says otherwise.
        is_tool = item.kind == "object" and (item.action or item.target or fold(item.name) in self.wanted)
        item.kind = self.names.kind_of(item.name, "tool" if is_tool else item.kind)
        # A doubtful object may be of no known class; it keeps its name and adds none to the vocabulary.
        if item.doubt:
            name: str | None = self.names.find(item.name, item.kind) or item.name
        else:
            name = check_name(item.name, item.kind, self.names, flag)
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
        return item.type is not None or give_type(item, frame, self.names, flag)
