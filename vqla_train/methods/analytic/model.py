"""All that the learner has learned, and how a stage adds to it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Literal

from torch import Tensor

from vqla_data.features.store import FeatureFile
from vqla_data.questions.names import english, fold
from vqla_data.questions.templates import ANSWER_KINDS, match_template
from vqla_data.schema import QUADRANTS, Manifest, QAPair, Record, Scene, Vocabulary
from vqla_train.core.stage import Samples
from vqla_train.core.tensors import prefixed, under
from vqla_train.guard.lexicon import Lexicon
from vqla_train.guard.parsing import QuestionParser, Request
from vqla_train.methods.analytic.classifiers import Classifiers, Scores
from vqla_train.methods.analytic.config import AnalyticSettings
from vqla_train.methods.analytic.detector import Detector
from vqla_train.methods.analytic.frame_head import FrameHead
from vqla_train.methods.analytic.general import GeneralHead
from vqla_train.methods.analytic.grids import Grid
from vqla_train.methods.analytic.interactions import INTERACTIONS, InteractionHead
from vqla_train.methods.analytic.patches import PatchExpansion
from vqla_train.methods.analytic.targets import frame_targets
from vqla_train.methods.analytic.version_1 import ActionHead

DetectorKind = Literal["tool", "organ"]
"""Objects of unknown kind share the tools' detector, since many of them are tools."""
KINDS: tuple[DetectorKind, ...] = ("tool", "organ")
FRAMES_AT_ONCE = 32
PAIRS_AT_ONCE = 1024


class Subjects(Record):
    """The kinds of learned names. It covers what the detectors cannot tell: names without a box, and neutral ones."""

    tools: list[str] = []
    organs: list[str] = []
    objects: list[str] = []


def labelled_names(manifest: Manifest, kind: DetectorKind) -> frozenset[str]:
    """The names of which a dataset's background is free. A closed list of tools counts whole, unless --tools cut it."""
    vocabulary = manifest.vocabulary
    names = frozenset(manifest.labelled).intersection(vocabulary.names(kind) + vocabulary.objects * (kind == "tool"))
    if names and kind == "tool" and kind in vocabulary.closed and not manifest.options.tools:
        return names.union(vocabulary.tools)
    return names


def _batches(samples: Samples) -> Iterator[list[Scene]]:
    scenes = (scene for scene in samples.dataset.scenes() if scene.frame.key in samples.frames)
    while batch := list(islice(scenes, FRAMES_AT_ONCE)):
        yield batch


def _learned_by(pair: QAPair, scene: Scene, vocabulary: Vocabulary) -> Literal["boxes", "frame", "general"]:
    """Whether a pair follows from the scene's boxes, teaches the frame head, or is left to the general head."""
    if pair.type in ANSWER_KINDS and any(item.box and item.name == pair.subject for item in scene.objects):
        return "boxes"
    of_frame = pair.type in (*INTERACTIONS, "presence", "count", *vocabulary.tags)
    return "frame" if of_frame and match_template(pair.question, vocabulary.questions, [pair.type]) else "general"


class AnalyticModel:
    """Nothing that is added depends on what was learned before, which is why the stages' order cannot matter."""

    def __init__(self, grid: Grid, settings: AnalyticSettings, seed: int) -> None:
        self.grid, self.seed, self.lexicon, self.subjects = grid, seed, Lexicon(), Subjects()
        self.expansion = PatchExpansion(grid, f"{seed} patches", settings)
        self.detectors = {kind: Detector(grid, self.expansion, settings, kind == "organ") for kind in KINDS}
        self.interactions = InteractionHead(grid, settings.action_ridge)
        self.frame_head = FrameHead(grid, str(seed), settings.general_ridge)
        self.general = GeneralHead(grid, str(seed), settings.general_ridge)
        self.version_1_actions = ActionHead(grid, str(seed), settings.action_ridge)

    def drawn(self, kind: str) -> list[str]:
        """The names of an `ObjectKind` that were learned with boxes."""
        if kind == "organ":
            return self.detectors["organ"].names
        neutral = set(map(fold, self.subjects.objects)).difference(map(fold, self.subjects.tools))
        return [name for name in self.detectors["tool"].names if (fold(name) in neutral) == (kind == "object")]

    def question_parser(self) -> QuestionParser:
        """A parser that knows every learned name, in the detector's spelling where it has one."""
        tools = [*self.subjects.objects, *self.subjects.tools, *self.detectors["tool"].names]
        organs = [*self.subjects.organs, *self.detectors["organ"].names]
        return QuestionParser(
            self.lexicon, *(sorted({fold(n): n for n in names}.values()) for names in (tools, organs))
        )

    def knows_at_box(self, type: str, tool: str) -> bool:
        """Whether it can tell this tool's action or target from the tool's box."""
        return self.interactions.knows(type, tool) or (type == "action" and not self.version_1_actions.sums.empty)

    def classify_at_box(self, type: str, tool: str, patches: Tensor, boxes: Tensor) -> Scores:
        """The scores of a tool's actions or targets at its boxes, the likeliest box first; perhaps only at that one."""
        if type == "action" and not self.version_1_actions.sums.empty:
            return self.version_1_actions.classify(tool, patches, boxes[:1])
        return self.interactions.classify(type, tool, patches, boxes)

    def answerable_at_box(self, request: Request) -> list[str]:
        """Those of the request's names for which it can be answered by finding the object."""
        if request.type in INTERACTIONS:
            tools = self.detectors["tool"].names
            return [name for name in request.names if name in tools and self.knows_at_box(request.type, name)]
        return [name for name in request.names if any(name in one.names for one in self.detectors.values())]

    def lacking(self, request: Request) -> str | None:
        """Why a request cannot be answered; None if it can."""
        type, anywhere = request.type, len(request.quadrants) == len(QUADRANTS)
        if type in ("tool", "organ", "object"):
            return (
                None if self.drawn(type) or (type == "tool" and self.drawn("object")) else f"{type}s were never learned"
            )
        if self.answerable_at_box(request) or (type == "count" and self.drawn("tool")):
            return None
        subjects: list[str | None] = [*request.names] or [None]
        if anywhere and any(self.frame_head.knows(type, name) for name in subjects):
            return None
        return f"{english(type)} questions{f' about {request.subject}' if request.subject else ''} were never learned"

    def learn(self, samples: Samples, features: FeatureFile) -> None:
        """Add one stage's training frames to the sums."""
        manifest, pairs = samples.dataset.manifest, defaultdict(list)
        self.lexicon.add(manifest.vocabulary)
        for pair in samples.pairs:
            pairs[pair.key].append(pair)
        for scenes in _batches(samples):
            patches = self.grid.read(features.read([features.rows[scene.frame.key] for scene in scenes]))
            self._learn_boxes(patches, scenes, manifest)
            asked = defaultdict(list)
            for place, scene in enumerate(scenes):
                for pair in pairs[scene.frame.key]:
                    asked[_learned_by(pair, scene, manifest.vocabulary)].append((place, scene.frame, pair))
            self.frame_head.learn(patches, [(place, pair) for place, _, pair in asked["frame"]])
            self._note_subjects({pair.subject for *_, pair in asked["frame"]}, manifest.vocabulary)
            for start in range(0, len(asked["general"]), PAIRS_AT_ONCE):
                self.general.add(patches, asked["general"][start : start + PAIRS_AT_ONCE])
        self._note_subjects({*self.detectors["tool"].names}, manifest.vocabulary)
        for detector in self.detectors.values():
            if detector.names:
                detector.solve()

    def _note_subjects(self, names: set[str | None], vocabulary: Vocabulary) -> None:
        folded = {fold(name) for name in names if name}
        for kind, known in self.subjects:
            setattr(
                self.subjects,
                kind,
                sorted({*known, *(name for name in getattr(vocabulary, kind) if fold(name) in folded)}),
            )

    def _learn_boxes(self, patches: Tensor, scenes: list[Scene], manifest: Manifest) -> None:
        for kind in KINDS:
            if labelled := labelled_names(manifest, kind):
                targets = []
                for scene in scenes:
                    objects = [item for item in scene.objects if (item.kind == "organ") == (kind == "organ")]
                    key = f"{self.seed} {scene.frame.video} {scene.frame.frame}"
                    targets.append(
                        frame_targets(
                            self.grid,
                            scene.frame,
                            objects,
                            key,
                            scene.is_complete(kind),
                            self.detectors[kind].overlapping,
                        )
                    )
                self.detectors[kind].add(patches, targets, labelled)
        if self.version_1_actions.sums.empty:
            self.interactions.learn(patches, scenes)
        else:
            self.version_1_actions.add(patches, scenes)
            self.interactions.learn(patches, scenes, ["target"])

    def _parts(self) -> dict[str, Detector | Classifiers | GeneralHead | ActionHead]:
        heads = {"interactions": self.interactions, "frame": self.frame_head}
        return {
            **heads,
            "general": self.general,
            "actions": self.version_1_actions,
            **{k: self.detectors[k] for k in KINDS},
        }

    def state(self) -> dict[str, Tensor]:
        return {
            key: value for name, part in self._parts().items() for key, value in prefixed(name, part.state()).items()
        }

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        for name, part in self._parts().items():
            part.restore(under(name, tensors))
