"""What a model remembers of its stages: names and counts, never samples."""

import hashlib
from collections.abc import Iterable

from pydantic import Field

from vqla_data.errors import VqlaError, first_few
from vqla_data.schema import Record
from vqla_data.scoring.blind import Blind
from vqla_data.scoring.groups import ClassGroups, class_groups
from vqla_train.core.stage import PlannedStage, Samples


def _videos(samples: Samples) -> dict[str, str]:
    """The names of the videos by a digest, which is all that is stored: a video may be named after its patient."""
    found = {(frame.collection, frame.video) for frame in samples.frames.values()}
    return {hashlib.sha256(repr(video).encode()).hexdigest()[:16]: video[1] for video in sorted(found)}


class LearnedStage(Record):
    name: str
    dataset: str
    collection: str
    classes: list[str]
    subjects: list[str]


class History(Record):
    stages: list[LearnedStage] = []
    trained_videos: list[str] = Field([], description="Digests of the training and validation videos.")
    test_videos: list[str] = []
    blind: Blind = Field(default_factory=Blind)

    def add(self, step: PlannedStage) -> None:
        stage, pairs = step.stage, step.stage.train.pairs
        self.stages.append(
            LearnedStage(
                name=stage.name,
                dataset=stage.train.dataset.name,
                collection=stage.train.dataset.manifest.collection,
                classes=sorted({pair.answer for pair in pairs}),
                subjects=sorted({pair.subject for pair in pairs if pair.subject}),
            )
        )
        learned = (digest for samples in (stage.train, stage.val) if samples for digest in _videos(samples))
        self.trained_videos = sorted({*self.trained_videos, *learned})
        self.test_videos = sorted({*self.test_videos, *(digest for test in step.tests for digest in _videos(test))})
        self.blind.learn(pairs, stage.train.frames)

    def groups(self) -> tuple[ClassGroups, ClassGroups]:
        """The last stage's groups of answers, and of subjects."""
        stages = self.stages
        return class_groups([s.classes for s in stages]), class_groups([s.subjects for s in stages])

    def refuse_leaks(self, train: Iterable[Samples], tests: Iterable[Samples]) -> None:
        """New data must not train on this model's test videos, nor test on its training videos."""
        sides = ((train, self.test_videos, "trains", "tested"), (tests, self.trained_videos, "tests", "trained"))
        for parts, digests, does, did in sides:
            known = set(digests)
            for samples in parts if known else ():
                if shared := [name for digest, name in _videos(samples).items() if digest in known]:
                    raise VqlaError(
                        f"'{samples.name}' {does} on {first_few(shared)}, which the run {did} on; build it with other "
                        "videos in --train and --test."
                    )
