"""A learner with its history: what a checkpoint and a run's `model/` folder hold."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from vqla_data import limits
from vqla_data.errors import UsageError, VqlaError
from vqla_data.features.recipe import Recipe
from vqla_data.images import load_image
from vqla_data.schema import FORMAT_VERSION, Prediction, Record
from vqla_data.store.records import read_document
from vqla_data.store.workspace import Workspace, WorkspaceLike
from vqla_train.core.stage import Queries, Samples
from vqla_train.engine.config import RunConfig
from vqla_train.engine.learner import Learner
from vqla_train.methods import get_method
from vqla_train.runs.history import History
from vqla_train.runs.settings import StoredConfig, make_config

if TYPE_CHECKING:
    import numpy as np

    from vqla_data.features.backbone import Backbone

CARD, MODEL = "model.json", "model"


class ModelCard(Record):
    format_version: int = FORMAT_VERSION
    config: StoredConfig
    recipe: Recipe | None
    revision: str | None = Field(description="A digest of the backbone's weights.")
    history: History


class _Embedded:
    """Features that are already in memory."""

    def __init__(self, features: "np.ndarray") -> None:
        self.features = features

    def read(self, rows: Sequence[int]) -> "np.ndarray":
        return self.features[list(rows)]


class TrainedModel:
    def __init__(self, config: RunConfig) -> None:
        if config.device == "cuda":
            from vqla_data.runtime.devices import pick_device

            pick_device("cuda")  # refuses a machine without one
        self.learner: Learner = get_method(config.method)(config, config.device)
        self.history = History()
        self.revision: str | None = None

    @classmethod
    def load(cls, folder: Path, config: RunConfig) -> "TrainedModel":
        """From a folder that `save` wrote, to go on with the settings in `config`."""
        card = read_card(folder)
        trained = cls(config)
        trained.history, trained.revision = card.history, card.revision
        trained.learner.recipe = card.recipe and card.recipe.unbundled(folder)
        trained.learner.load(folder)
        return trained

    def save(self, folder: Path) -> None:
        config, recipe = self.learner.config.model_copy(deep=True), self.learner.recipe
        # These two may be paths on this machine. The recipe and the saved tokenizer stand for them.
        config.backbone = None if recipe else config.backbone
        if Path(config.model.tokenizer).is_dir():
            config.model.tokenizer = Path(config.model.tokenizer).name
        card = ModelCard(config=config, recipe=recipe, revision=self.revision, history=self.history)
        (folder / CARD).write_text(card.model_dump_json(), encoding="utf-8")
        if recipe:
            recipe.bundle(folder)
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

    def predict(self, samples: Samples) -> list[Prediction]:
        self.check_features(samples)
        stage = samples.name if self.learner.told_stage else None
        return self.learner.predict(samples.queries(self.learner.recipe, stage))

    @cached_property
    def backbone(self) -> "Backbone":
        from vqla_data.features.backbone import Backbone

        assert self.learner.recipe, "this learner reads no image"
        return Backbone(self.learner.recipe, self.learner.device, self.revision)

    def ask(self, image: "Path | str | np.ndarray", question: str) -> Prediction:
        """Answer a question about an image file, or about RGB pixels. The box is in that image's pixels."""
        if not 0 < len(question.strip()) <= limits.TEXT_CHARACTERS:
            raise UsageError(f"Ask a question of 1 to {limits.TEXT_CHARACTERS:,} characters.")
        pixels = load_image(Path(image)) if isinstance(image, Path | str) else image
        features = _Embedded(self.backbone.embed([pixels]).half().cpu().numpy()) if self.learner.recipe else None
        return self.learner.predict(Queries(["ask"], [question], [(pixels.shape[1], pixels.shape[0])], [0], features))[
            0
        ]


def read_card(folder: Path) -> ModelCard:
    return read_document(folder / CARD, ModelCard, "copy the run again")


def find_model(run: Path | str, workspace: WorkspaceLike = None) -> Path:
    """The `model/` folder of a run that is given by its folder, by that `model/` folder, or by its name."""
    for folder in (Path(run).expanduser(), Workspace(workspace).root / "runs" / run):
        for candidate in (folder / MODEL, folder):
            if (candidate / CARD).is_file():
                return candidate.resolve()
    raise VqlaError(f"'{run}' is not a finished run or its model folder; give the folder that `sequence` printed.")


def load_model(run: Path | str, workspace: WorkspaceLike = None, device: str | None = None) -> TrainedModel:
    """A finished run, ready to answer; on a GPU if there is one."""
    folder = find_model(run, workspace)
    return TrainedModel.load(folder, make_config({"device": device}, read_card(folder).config))
