"""All that the learner has learned, and how a stage adds to it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Literal

from torch import Tensor

from vqla_data.features.store import FeatureFile
from vqla_data.questions.templates import ANSWER_KINDS
from vqla_data.schema import Manifest, Scene
from vqla_train.core.stage import Samples
from vqla_train.core.tensors import prefixed, under
from vqla_train.guard.lexicon import Lexicon
from vqla_train.guard.parsing import QuestionParser
from vqla_train.methods.analytic.actions import ActionHead
from vqla_train.methods.analytic.config import AnalyticSettings
from vqla_train.methods.analytic.detector import Detector
from vqla_train.methods.analytic.general import GeneralHead
from vqla_train.methods.analytic.grids import Grid
from vqla_train.methods.analytic.patches import PatchExpansion
from vqla_train.methods.analytic.targets import frame_targets

Kind = Literal["tool", "organ"]
KINDS: tuple[Kind, ...] = ("tool", "organ")
FRAMES_AT_ONCE = 32
PAIRS_AT_ONCE = 1024


def labelled_names(manifest: Manifest, kind: Kind) -> frozenset[str]:
    """The names of which a dataset's background is free. A closed list of tools counts whole, unless --tools cut it."""
    vocabulary = manifest.vocabulary
    names = frozenset(manifest.labelled).intersection(vocabulary.names(kind))
    if names and kind == "tool" and kind in vocabulary.closed and not manifest.options.tools:
        return frozenset(vocabulary.tools)
    return names


def _batches(samples: Samples) -> Iterator[list[Scene]]:
    scenes = (scene for scene in samples.dataset.scenes(samples.split) if scene.frame.key in samples.frames)
    while batch := list(islice(scenes, FRAMES_AT_ONCE)):
        yield batch


class RidgeHeads:
    """Nothing that is added depends on what was learned before, which is why the stages' order cannot matter."""

    def __init__(self, grid: Grid, settings: AnalyticSettings, seed: int) -> None:
        self.grid, self.seed, self.language = grid, seed, Lexicon()
        self.expansion = PatchExpansion(grid, f"{seed} patches", settings)
        self.detectors = {kind: Detector(grid, self.expansion, settings) for kind in KINDS}
        self.actions = ActionHead(grid, str(seed), settings.action_ridge)
        self.general = GeneralHead(grid, str(seed), settings.general_ridge)

    def question_parser(self) -> QuestionParser:
        return QuestionParser(self.language, self.detectors["tool"].names, self.detectors["organ"].names)

    def learn(self, samples: Samples, features: FeatureFile) -> None:
        manifest, pairs = samples.dataset.manifest, defaultdict(list)
        self.language.add(manifest.vocabulary)
        for pair in samples.pairs:
            pairs[pair.key].append(pair)
        for scenes in _batches(samples):
            patches = self.grid.read(features.read([features.rows[scene.frame.key] for scene in scenes]))
            for kind in KINDS:
                if labelled := labelled_names(manifest, kind):
                    self._add_objects(kind, patches, scenes, labelled)
            self.actions.add(patches, scenes)
            others = [
                (place, scene.frame, pair)
                for place, scene in enumerate(scenes)
                for pair in pairs[scene.frame.key]
                if pair.type not in ANSWER_KINDS or all(item.name != pair.subject for item in scene.objects)
            ]
            for start in range(0, len(others), PAIRS_AT_ONCE):
                self.general.add(patches, others[start : start + PAIRS_AT_ONCE])
        for detector in self.detectors.values():
            if detector.names:
                detector.solve()

    def _add_objects(self, kind: Kind, patches: Tensor, scenes: list[Scene], labelled: frozenset[str]) -> None:
        targets = []
        for scene in scenes:
            objects, (video, number) = [item for item in scene.objects if item.kind == kind], scene.frame.key
            targets.append(frame_targets(self.grid, scene.frame, objects, f"{self.seed} {video} {number}"))
        self.detectors[kind].add(patches, targets, labelled)

    def _parts(self) -> dict[str, Detector | ActionHead | GeneralHead]:
        return {"actions": self.actions, "general": self.general, **{kind: self.detectors[kind] for kind in KINDS}}

    def state(self) -> dict[str, Tensor]:
        return {
            key: value for name, part in self._parts().items() for key, value in prefixed(name, part.state()).items()
        }

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        for name, part in self._parts().items():
            part.restore(under(name, tensors))
