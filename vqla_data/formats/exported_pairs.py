"""Taking back the pairs of our own exports, so that a round trip neither loses nor adds one."""

from vqla_data.questions.templates import ANSWER_KINDS, ask, match_template
from vqla_data.schema import Question, Scene, Wordings


def _content(question: Question) -> tuple[object, ...]:
    return question.type, question.subject, question.question, question.answer, question.box


def restore_pairs(scene: Scene, questions: list[Question], wordings: Wordings) -> Scene:
    """Make `questions` exactly the scene's pairs. If its objects give just those, it stays open to the templates."""
    for question in questions:
        # Derived ids are derived again, so that a copied row gets its own.
        if question.id and question.id.count(":") >= 3:
            question.id = None
    if list(map(_content, ask(scene, wordings))) == list(map(_content, questions)):
        return scene
    scene.questions, scene.templated = questions, False
    scene.struck = [pair.id for pair in ask(scene, wordings)[len(questions) :]]
    for question in questions:
        # Without a type, a question's names are checked like any import's.
        if question.type in ANSWER_KINDS and match_template(question.question, wordings):
            question.type = None
    return scene
