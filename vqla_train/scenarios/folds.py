"""Cross-validation over videos, for all stages at once."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vqla_data.audit.leakage import video_groups
from vqla_data.build.refresh import open_dataset
from vqla_data.errors import UsageError, VqlaError
from vqla_data.schema import Split
from vqla_train.core.stage import PlannedStage, Samples, Stage
from vqla_train.scenarios.base import Scenario, VideoGroups
from vqla_train.scenarios.sequence import refuse_repeated

ROUNDS = 5


def deal_folds(pairs: Mapping[int, Counter[str]], count: int) -> dict[int, int]:
    """Each video's fold, from 1 to `count`, so that every dataset is spread evenly. Nothing is left to chance.

    Args:
        pairs: By video, its number of pairs in each dataset.
        count: The number of folds. None stays empty if there are as many videos.
    """
    totals = sum(pairs.values(), Counter[str]())
    shares = {video: np.array([own[name] / totals[name] for name in totals]) for video, own in pairs.items()}
    held = np.zeros((count, len(totals)))
    chosen: dict[int, int] = {}
    # The largest video goes first, each into the fold that has least of that video's datasets. Further rounds take
    # each video out and place it again, which mends early choices.
    for video in ROUNDS * sorted(shares, key=lambda video: (-shares[video].max(), video)):
        if video in chosen:
            held[chosen[video]] -= shares[video]
        chosen[video] = np.lexsort((held.sum(1).round(9), (held @ shares[video]).round(9)))[0]
        held[chosen[video]] += shares[video]
    return {video: int(fold) + 1 for video, fold in chosen.items()}


@dataclass
class VideoFolds(Scenario):
    """Each video is tested in one fold, whatever its split, and trained on in the others.

    A validation video stays one in the folds that do not test it.
    """

    count: int

    def __post_init__(self) -> None:
        refuse_repeated(self.names)

    @cached_property
    def _samples(self) -> dict[str, Samples]:
        return {name: Samples.of(open_dataset(name, self.workspace), "train", "val", "test") for name in self.names}

    @cached_property
    def _groups(self) -> VideoGroups:
        groups = video_groups([samples.dataset for samples in self._samples.values()])
        videos = sorted({(name, pair.video) for name, samples in self._samples.items() for pair in samples.pairs})
        numbers = {group: number for number, group in enumerate(dict.fromkeys(groups[video] for video in videos))}
        return {video: numbers[groups[video]] for video in videos}

    @cached_property
    def _fold_of(self) -> dict[tuple[str, str], int]:
        pairs: dict[int, Counter[str]] = defaultdict(Counter)
        for name, samples in self._samples.items():
            for pair in samples.pairs:
                pairs[self._groups[name, pair.video]][name] += 1
        for name in self.names:
            if sum(name in own for own in pairs.values()) < 2:
                raise VqlaError(
                    f"'{name}' has fewer than two separate videos with pairs in its splits, so no fold can both train "
                    "and test on it; build it with more videos in --train and --test."
                )
        if len(pairs) < self.count:
            raise UsageError(f"There are {len(pairs)} separate videos, so --folds can be {len(pairs)} at most.")
        dealt = deal_folds(pairs, self.count)
        return {video: dealt[group] for video, group in self._groups.items()}

    def test_videos(self) -> dict[int, dict[str, list[str]]]:
        """By fold and dataset."""
        videos: dict[int, dict[str, list[str]]] = {fold: defaultdict(list) for fold in range(1, self.count + 1)}
        for (name, video), fold in self._fold_of.items():
            videos[fold][name].append(video)
        return videos

    def _part(self, name: str, fold: int | None, role: Split) -> Samples:
        """With the videos' labelled frames that have no pair: a detector learns from them what is no tool."""
        samples = self._samples[name]
        kept = {video: "val" if split == "val" else "train" for video, split in samples.dataset.manifest.videos.items()}
        roles = {
            video: "test" if own == fold else kept[video] for (of, video), own in self._fold_of.items() if of == name
        }
        pairs = [pair for pair in samples.pairs if roles[pair.video] == role]
        frames = {key: frame for key, frame in samples.frames.items() if roles.get(frame.video) == role}
        return replace(samples, split=role, pairs=pairs, frames=frames)

    def plan(self, seed: int = 0, fold: int | None = None, at_once: bool = False) -> list[PlannedStage]:
        plan, tests = [], list[Samples]()
        for name in self.names:
            train, val, test = (self._part(name, fold, role) for role in ("train", "val", "test"))
            if not train.pairs:
                raise VqlaError(
                    f"Fold {fold} leaves '{name}' no training video; give more --folds, or fewer --val videos."
                )
            tests = [*tests, test] if test.pairs else tests
            plan.append(PlannedStage(Stage(name, train, val if val.pairs else None), tests))
        return plan

    def folds(self) -> dict[int | None, str]:
        return {fold: f"fold {fold}" for fold in self.test_videos()}

    def video_groups(self) -> VideoGroups:
        return self._groups

    def notes(self) -> list[str]:
        videos = len(set(self._groups.values()))
        return [f"{self.count}-fold cross-validation over {videos} videos: each score is the mean over the folds."]
