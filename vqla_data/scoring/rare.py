"""Teaching `blind` for a model that will be shared, so that it keeps nothing of a single frame or patient."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from vqla_data.questions.templates import FREE, question_key
from vqla_data.schema import Frame, FrameKey, QAPair
from vqla_data.scoring.blind import Blind

FEWEST_FRAMES = 3


def learn_without_rare(blind: Blind, pairs: Sequence[QAPair], frames: Mapping[FrameKey, Frame]) -> None:
    """`blind.learn`, but a rare question is not kept: it only counts towards the answer to unknown questions.

    A question is rare if it is asked of fewer than three frames or, being free text, of only one of several videos.
    Its boxes count as the median of all these pairs' boxes.
    """
    by_question = defaultdict(list)
    for pair in pairs:
        by_question[question_key(pair.question)].append(pair)
    fewest_videos = min(2, len({pair.video for pair in pairs}))
    rare: list[QAPair] = []
    for asked in by_question.values():
        private = asked[0].type == FREE and len({pair.video for pair in asked}) < fewest_videos
        if private or len({pair.key for pair in asked}) < FEWEST_FRAMES:
            rare += asked
        else:
            blind.learn(asked, frames)
    median = None
    if any(pair.box for pair in rare) and len({pair.key for pair in pairs if pair.box}) >= FEWEST_FRAMES:
        everything = Blind()
        everything.learn(pairs, frames)
        median = everything.overall.guess()[2]
    for pair in rare:
        blind.overall.add(pair.answer, pair.box and median)
    # Models of format version 1 kept every question.
    blind.questions = {key: n for key, n in blind.questions.items() if n.answers.total() >= FEWEST_FRAMES}
