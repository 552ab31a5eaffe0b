"""A learner with its history: what a checkpoint and a run's `model/` folder hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from vqla_data import limits
from vqla_data.errors import UsageError, VqlaError
from vqla_data.features.recipe import Recipe
from vqla_data.images import load_image
from vqla_data.schema import FORMAT_VERSION, Prediction, Record
from vqla_data.store.outputs import user_path
from vqla_data.store.records import read_document
from vqla_data.store.workspace import Workspace, WorkspaceLike
from vqla_train.core.detection import Detection
from vqla_train.core.stage import Picture, Queries, Samples
from vqla_train.engine.config import RunConfig
from vqla_train.engine.learner import Learner
from vqla_train.guard.guard import Guard
from vqla_train.guard.parsing import UNKNOWN, Refusal
from vqla_train.guard.questions import QuestionGuard
from vqla_train.methods import get_method
from vqla_train.runs.history import History
from vqla_train.runs.settings import make_config
from vqla_train.runs.shared_frames import predict_together
from vqla_train.runs.stored_config import StoredConfig, shareable

if TYPE_CHECKING:
    from vqla_data.features.backbone import Backbone

CARD, MODEL = "model.json", "model"


class ModelCard(Record):
    format_version: int = FORMAT_VERSION
    config: StoredConfig
    recipe: Recipe | None
    revision: str | None = Field(description="A digest of the backbone's weights.")
    history: History
    tested_on: list[str] = Field([], description="The datasets of the run's last scores. Empty in format version 1.")


@dataclass(frozen=True)
class EncodedFrames:
    """Pictures that have been through the backbone, ready for any number of questions."""

    pictures: list[Picture]
    sizes: list[tuple[int, int]]
    """Each one's width and height."""
    features: np.ndarray | None
    """frames × patches × channels, in float16; None for a learner that reads none."""

    def read(self, rows: Sequence[int]) -> np.ndarray:
        assert self.features is not None
        return self.features[list(rows)]

    def queries(self, questions: Sequence[str], frames: Sequence[int]) -> Queries:
        """Each question about the frame with that index."""
        return Queries(
            ids=["ask"] * len(questions),
            questions=list(questions),
            sizes=[self.sizes[frame] for frame in frames],
            rows=list(frames),
            features=None if self.features is None else self,
            pictures=[self.pictures[frame] for frame in frames],
        )


class TrainedModel:
    """A learner and the history of its stages. `load_model` gives a finished run's."""

    def __init__(self, config: RunConfig) -> None:
        if config.device == "cuda":
            from vqla_data.runtime.devices import pick_device

            pick_device("cuda")  # refuses a machine without one
        self.learner: Learner = get_method(config.method)(config, config.device)
        self.history, self.guard = History(), Guard()
        self.revision: str | None = None
        self.tested_on: list[str] = []

    @classmethod
    def load(cls, folder: Path, config: RunConfig) -> "TrainedModel":
        """From a folder that `save` wrote, to go on with the settings in `config`."""
        card = read_card(folder)
        trained_model = cls(config)
        trained_model.history, trained_model.revision, trained_model.tested_on = (
            card.history,
            card.revision,
            card.tested_on,
        )
        trained_model.learner.recipe = card.recipe and card.recipe.unbundled(folder)
        trained_model.learner.load(folder)
        subjects = {subject for stage in card.history.stages for subject in stage.subjects}
        trained_model.guard = Guard.load(folder, subjects, card.history.blind.questions)
        return trained_model

    def save(self, folder: Path) -> None:
        config, recipe = shareable(self.learner), self.learner.recipe
        card = ModelCard(
            config=config, recipe=recipe, revision=self.revision, history=self.history, tested_on=self.tested_on
        )
        (folder / CARD).write_text(card.model_dump_json(), encoding="utf-8")
        if recipe:
            recipe.bundle(folder)
        self.guard.save(folder)
        self.learner.save(folder)

    def check_features(self, samples: Samples) -> None:
        """All features that a model meets must come from the same weights."""
        if self.learner.recipe:
            revision = samples.features(self.learner.recipe).revision
            self.revision = self.revision or revision
            if revision != self.revision:
                raise VqlaError(
                    f"The features of '{samples.name}' come from other weights of {self.learner.recipe.backbone} than "
                    "the run learned with; restore those weights, or train again."
                )

    def queries(self, samples: Samples) -> Queries:
        """The pairs as the learner is given them."""
        self.check_features(samples)
        return samples.queries(self.learner.recipe, samples.name if self.learner.told_stage else None)

    def predict(self, samples: Samples) -> list[Prediction]:
        """One prediction a pair, in order."""
        return self.learner.predict(self.queries(samples))

    def predict_all(self, tests: Sequence[Samples]) -> list[list[Prediction]]:
        """`predict` for each test set. A frame that several of them ask about is looked at once."""
        learner, parts = self.learner, [self.queries(test) for test in tests]
        if learner.recipe and learner.looks_once and not learner.told_stage:
            files = [test.features(learner.recipe) for test in tests]
            frames = [{file.fingerprints[row] for row in part.rows} for file, part in zip(files, parts, strict=True)]
            has_regions = files[0].read_boxes([0]) is not None
            if len(set().union(*frames)) < sum(map(len, frames)) and not has_regions:
                return predict_together(learner, parts, files)
        return [learner.predict(part) for part in parts]

    def heatmaps(self, samples: Samples) -> np.ndarray | None:
        """pairs × rows × columns: where the learner looked, if it can say."""
        return self.learner.heatmaps(self.queries(samples))

    @cached_property
    def backbone(self) -> "Backbone":
        from vqla_data.features.backbone import Backbone

        assert self.learner.recipe, "this learner reads no image"
        return Backbone(self.learner.recipe, self.learner.device, self.revision)

    def encode(self, pictures: Sequence[np.ndarray]) -> EncodedFrames:
        """Look once at pictures, each height × width × RGB bytes, for `answer` and `detect`."""
        features = self.backbone.embed(pictures).half().cpu().numpy() if self.learner.recipe else None
        return EncodedFrames(list(map(Picture, pictures)), [(p.shape[1], p.shape[0]) for p in pictures], features)

    def answer(self, frames: EncodedFrames, question: str, frame: int = 0) -> Prediction:
        """Answer a question about one of the encoded frames. The box is in that picture's pixels.

        A question or a picture unlike what the model learned gets the answer `unknown`, with the reason as its note.
        """
        if not 0 < len(question.strip()) <= limits.TEXT_CHARACTERS:
            raise UsageError(f"Ask a question of 1 to {limits.TEXT_CHARACTERS:,} characters.")
        asked = QuestionGuard(self.guard.questions, self.learner.question_parser()).check(question)
        asked = self.check_picture(frames, frame) or asked
        if isinstance(asked, Refusal):
            return Prediction(id="ask", answer=UNKNOWN, confidence=0, note=asked.reason)
        prediction = self.learner.predict(frames.queries([asked.question], [frame]))[0]
        return prediction.model_copy(update={"note": "; ".join(filter(None, (asked.note, prediction.note))) or None})

    def check_picture(self, frames: EncodedFrames, frame: int = 0) -> Refusal | None:
        """A refusal if one of the encoded frames is unlike the pictures that the model learned from."""
        features = None if frames.features is None else frames.features[frame]
        return self.guard.pictures.check(frames.pictures[frame], features)

    def detect(self, frames: EncodedFrames, min_confidence: float = 0.5) -> list[list[Detection]]:
        """Each frame's objects, best first. It needs a learner whose `lists_objects` is true."""
        size = self.learner.picture_size
        visual = np.stack([picture.load(size) for picture in frames.pictures]) if size else frames.features
        if visual is None or not self.learner.lists_objects:
            config = self.learner.config
            raise UsageError(f"{config.model_name or config.name} cannot list a frame's objects; analytic can.")
        return self.learner.detect(visual, frames.sizes, min_confidence)

    def ask(self, image: Path | str | np.ndarray, question: str) -> Prediction:
        """Answer a question about an image file, or about height × width × RGB bytes.

        Returns:
            The answer, its confidence, and a box in the image's pixels or None.
        """
        pixels = load_image(user_path(image)) if isinstance(image, Path | str) else image
        return self.answer(self.encode([pixels]), question)


def read_card(folder: Path) -> ModelCard:
    return read_document(folder / CARD, ModelCard, "copy the run again")


def find_model(run: Path | str, workspace: WorkspaceLike = None) -> Path:
    """The `model/` folder of a run that is given by its folder, by that `model/` folder, or by its name."""
    for folder in (user_path(run), Workspace(workspace).root / "runs" / run):
        for candidate in (folder / MODEL, folder):
            if (candidate / CARD).is_file():
                return candidate.resolve()
    raise VqlaError(f"'{run}' is not a finished run or its model folder; give the folder that `sequence` printed.")


def load_model(
    run: Path | str,
    workspace: WorkspaceLike = None,
    device: str | None = None,
    *,
    method: str | None = None,
    model: str | None = None,
) -> TrainedModel:
    """A finished run, ready to answer.

    Args:
        run: Its folder, its `model/` folder, or its name in the workspace.
        workspace: Default: $VQLA_WORKSPACE, else ./vqla-workspace.
        device: `cpu` or `cuda`. Default: a GPU if there is one.
        method, model: `FILE.py:CLASS`, for a run that was trained with one. Its folder never says which file to run.
    """
    folder, values = find_model(run, workspace), {"device": device, "method": method, "model": model}
    loaded = TrainedModel.load(folder, make_config(values, read_card(folder).config))
    loaded.learner.workspace = Workspace(workspace).root
    return loaded
