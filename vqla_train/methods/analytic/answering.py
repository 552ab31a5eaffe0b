"""Sending each question to the part of the model that can answer it."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import torch

from vqla_data.questions.types import STANDARD
from vqla_data.schema import Prediction
from vqla_train.core.stage import Queries
from vqla_train.guard.parsing import UNKNOWN, Refusal, Request
from vqla_train.methods.analytic.grids import to_pixels
from vqla_train.methods.analytic.model import FRAMES_AT_ONCE, AnalyticModel
from vqla_train.methods.analytic.view import Answer, FrameView

MakeView = Callable[[AnalyticModel, np.ndarray], FrameView]


class Router:
    """Decides who answers a question: a frame's view, the general head, or nobody."""

    def __init__(self, model: AnalyticModel) -> None:
        self.model, self.parser = model, model.question_parser()

    def route(self, question: str) -> Request | Answer | None:
        """A request for the view, a refusal, or None for the general head."""
        general, request = self.model.general, self.parser.parse(question)
        lacking = request.reason if isinstance(request, Refusal) else self.model.lacking(request)
        if isinstance(request, Request) and not lacking:
            # A question that was learned as a free one stays that, unless it is one of the benchmark's own.
            return (
                None if general.has_seen(question) and not (request.templated and request.type in STANDARD) else request
            )
        knows_names = self.parser.tools or self.parser.organs
        understood = knows_names and (isinstance(request, Request) or request.unknown_name)
        if general.has_seen(question) or (general.familiarity(question) and not understood):
            return None
        return Answer(UNKNOWN, note=lacking)


def _general_answers(
    model: AnalyticModel, views: list[FrameView], places: list[int], questions: list[str]
) -> list[Answer]:
    answers, patches = [], torch.stack([view.patches for view in views])
    for question, (text, box, confidence) in zip(
        questions, model.general.predict(patches, places, questions), strict=True
    ):
        familiarity = model.general.familiarity(question)
        note = "some of the question's words were never learned" if familiarity < 1 else None
        answers.append(Answer(text, box, confidence * familiarity, note))
    return answers


def answer_all(model: AnalyticModel, queries: Queries, make_view: MakeView = FrameView) -> list[Prediction]:
    """One prediction a question, in order. `make_view` gets the model and one frame's features."""
    assert queries.features is not None
    router, by_row = Router(model), defaultdict(list)
    routes = {question: router.route(question) for question in set(queries.questions)}
    for index, row in enumerate(queries.rows):
        by_row[row].append(index)
    answers: dict[int, Answer] = {}
    rows = sorted(by_row)
    for start in range(0, len(rows), FRAMES_AT_ONCE):
        batch = rows[start : start + FRAMES_AT_ONCE]
        views, others = [make_view(model, features) for features in queries.features.read(batch)], {}
        for place, row in enumerate(batch):
            for index in by_row[row]:
                if (route := routes[queries.questions[index]]) is None:
                    others[index] = place
                else:
                    answers[index] = views[place].answer(route) if isinstance(route, Request) else route
        if others:
            questions = [queries.questions[index] for index in others]
            answers.update(zip(others, _general_answers(model, views, list(others.values()), questions), strict=True))
    return [
        Prediction(
            id=queries.ids[index],
            answer=answer.text,
            box=answer.box and to_pixels(answer.box, *queries.sizes[index]),
            confidence=round(answer.confidence, 4),
            note=answer.note,
        )
        for index, answer in sorted(answers.items())
    ]
