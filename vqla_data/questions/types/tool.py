"""Which tool is in a quadrant: the location question turned round."""

from collections.abc import Iterator

from vqla_data.questions.types.base import Draft, QuestionType, located
from vqla_data.schema import ObjectKind, Scene


class Tool(QuestionType):
    name = "tool"
    wording = "What is the tool in the {quadrant}?"
    slot = "{quadrant}"
    answer_kind = "tool"
    kind: ObjectKind = "tool"

    def _places(self, scene: Scene) -> Iterator[Draft]:
        if scene.templated:
            yield from located(scene, self.kind)
        elif not any(question.type in ("tool", "object") for question in scene.questions):
            kinds = {item.name: item.kind for item in scene.objects}
            for pair in scene.questions:
                subject = pair.subject
                if pair.type == "location" and subject and pair.box and kinds.get(subject, "tool") == self.kind:
                    yield Draft(pair.answer, subject, subject, pair.box, pair.origin)

    def drafts(self, scene: Scene) -> Iterator[Draft]:
        if not (places := list(self._places(scene))):
            return
        # Where a tool that is not asked about lies too, a right answer would be marked wrong.
        unasked = [*scene.excluded, *(item for item in scene.objects if item.doubt)]
        size = scene.frame.width, scene.frame.height
        shared = {item.box.quadrant(*size) for item in unasked if item.box and item.kind != "organ"}
        for quadrant, name, subject, box, origin in places:
            if quadrant not in shared:
                yield Draft(name, quadrant, subject, box, origin)
