"""Which organ is operated on."""

from collections.abc import Iterator

from vqla_data.questions.types.base import Draft, QuestionType, certain
from vqla_data.schema import Scene, SceneObject


def operated_organs(scene: Scene) -> list[SceneObject]:
    """The organs that are marked as operated on or, without marks, the frame's only one."""
    if not (organs := certain(scene, "organ")):
        return []
    alone = len({organ.name for organ in organs}) == 1
    return [organ for organ in organs if organ.operated or (organ.operated is None and alone)]


class Organ(QuestionType):
    name = "organ"
    wording = "What organ is being operated?"
    answer_kind = "organ"

    def drafts(self, scene: Scene) -> Iterator[Draft]:
        for organ in operated_organs(scene) if scene.templated else ():
            yield Draft(organ.name, subject=organ.name, box=organ.box, origin=organ.origin)
