"""What a model remembers of its stages. It is shared with the weights: docs/audit.md says what it may reveal."""

import hashlib
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import Field, model_validator

from vqla_data.schema import Record
from vqla_data.scoring.blind import Blind
from vqla_data.scoring.groups import ClassGroups, class_groups
from vqla_data.scoring.rare import learn_without_rare
from vqla_train.core.stage import PlannedStage

if TYPE_CHECKING:
    from vqla_data.audit.identity import VideoIdentity


def _version_1_digest(video: "VideoIdentity") -> str:
    return hashlib.sha256(repr((video.collection, video.name)).encode()).hexdigest()[:16]


class SeenVideos(Record):
    """Videos as one-way digests of their content. The lists are sorted, so they do not say which belong together."""

    keys: list[str] = Field([], description="Any one of these identifies a video.")
    pictures: list[str] = Field([], description="These identify a video if most of its pictures are among them.")
    by_name: list[str] = Field([], description="What format version 1 kept, until the video itself is met again.")

    @cached_property
    def _sets(self) -> tuple[set[str], set[str], set[str]]:
        return set(self.keys), {*self.keys, *self.pictures}, set(self.by_name)

    def holds(self, video: "VideoIdentity") -> bool:
        """Whether this is one of the videos, or shares a picture with one that cannot be chance."""
        keys, pictures, by_name = self._sets
        return (
            not keys.isdisjoint(video.keys | video.other_keys | video.distinctive)
            or video.is_mostly(video.found_in(pictures))
            or _version_1_digest(video) in by_name
        )

    def resembles(self, video: "VideoIdentity") -> bool:
        """Like `holds`, but it is enough that all its pictures are known, however plain they are."""
        return self.holds(video) or 0 < len(video.found_in(self._sets[1])) == len(video.pictures)

    def with_videos(self, videos: Iterable["VideoIdentity"]) -> "SeenVideos":
        keys, pictures, by_name = set(self.keys), set(self.pictures), set(self.by_name)
        for video in videos:
            keys |= video.keys | video.distinctive
            pictures |= video.weak_digests()
            if video.keys or video.distinctive:
                by_name.discard(_version_1_digest(video))
        return SeenVideos(keys=sorted(keys), pictures=sorted(pictures), by_name=sorted(by_name))


class LearnedStage(Record):
    name: str
    dataset: str
    classes: list[str]
    subjects: list[str]


class History(Record):
    """The stages that a model has learned, the videos that it has met, and the blind floor so far."""

    stages: list[LearnedStage] = []
    trained: SeenVideos = Field(default_factory=SeenVideos, description="The training and validation videos.")
    tested: SeenVideos = Field(default_factory=SeenVideos)
    blind: Blind = Field(default_factory=Blind)

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, fields: Any) -> Any:
        """Version 1 knew videos by digests of their names, and each stage by the name of its source's folder."""
        if not (isinstance(fields, dict) and "trained_videos" in fields):
            return fields
        return {
            "stages": [{key: stage[key] for key in stage if key != "collection"} for stage in fields.get("stages", ())],
            "trained": {"by_name": fields["trained_videos"]},
            "tested": {"by_name": fields.get("test_videos")},
            "blind": fields.get("blind"),
        }

    def add(self, step: PlannedStage) -> None:
        """Note a stage that has been learned."""
        stage, pairs = step.stage, step.stage.train.pairs
        self.stages.append(
            LearnedStage(
                name=stage.name,
                dataset=stage.train.dataset.name,
                classes=sorted({pair.answer for pair in pairs}),
                subjects=sorted({pair.subject for pair in pairs if pair.subject}),
            )
        )
        learn_without_rare(self.blind, pairs, stage.train.frames)

    def groups(self) -> tuple[ClassGroups, ClassGroups]:
        """The last stage's groups of answers, and of subjects."""
        stages = self.stages
        return class_groups([s.classes for s in stages]), class_groups([s.subjects for s in stages])
