"""A learner that trains a network on the one loop. Methods are its subclasses, and override the hooks."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from vqla_data.errors import UsageError, VqlaError
from vqla_data.features.recipe import IMPORTED, Recipe, recipe_for
from vqla_data.runtime.devices import autocast_dtype
from vqla_data.schema import Box, Prediction
from vqla_data.scoring.metrics import mark, summarise
from vqla_train.core.batch import Batch, join
from vqla_train.core.code import code_digest
from vqla_train.core.detection import Detection
from vqla_train.core.stage import Queries, Samples, Stage
from vqla_train.core.tensors import load_tensors, prefixed, save_tensors, under
from vqla_train.engine.config import RunConfig
from vqla_train.engine.learner import SAMPLES, Learner, StageContext
from vqla_train.engine.loop import Schedule, fit, own_randomness, reseed
from vqla_train.engine.sharing import shared_weights
from vqla_train.engine.step import Stepper
from vqla_train.engine.table import BatchFunction, SampleTable
from vqla_train.engine.targets import labelled_scenes, object_targets, question_targets
from vqla_train.models import get_model
from vqla_train.models.base import Answers, FeatureGrid, Model, Output
from vqla_train.models.boxes import to_corners
from vqla_train.models.classifier import Classifier
from vqla_train.models.words import TOKENIZER, Words, read_tokenizer

WEIGHTS = "weights.safetensors"
INFERENCE_QUESTIONS = {"questions": 256, "frames": 128}
NO_IMAGE = FeatureGrid(1, 1, 1)
"""The single zero that stands for the image when a run reads questions alone."""


class Method(Learner):
    """Fine-tunes a model of the registry, stage by stage. A continual method overrides the hooks."""

    uses_preset = True
    capturable: ClassVar[bool] = False
    """Promise that `loss` has fixed shapes, draws random numbers only on the device and never reads a tensor's
    value in Python. A GPU then replays it as a CUDA graph."""
    plain_first_stage: ClassVar[bool] = False
    """Promise that the first stage is trained as `ft` trains it, so that a comparison trains it once."""

    model: Model

    def __init__(self, config: RunConfig, device: str = "cpu") -> None:
        assert config.model and config.train, "make_config gives them to a learner that uses a preset"
        self.train_config, self.model_class = config.train, get_model(config.model.architecture)
        self.model_config = self.model_class.Config(**config.model.settings)
        self.looks_once = self.model_class.batch_unit == "frames"
        super().__init__(config, device)
        self.stages: list[str] = []
        """The names of the stages already learned."""
        self.old_classes = 0
        """K: how many of the model's answers are from before this stage."""
        self.knows_boxes = False
        """Whether any training pair had a box. If none did, predictions have none."""
        self.state: dict[str, Tensor] = {}
        self.notes: dict[str, Any] = {}
        """`state` and `notes` (JSON) are saved with the model. Change them between stages, not during steps."""
        self.memory = Batch()
        """Samples kept for replay. Saved with checkpoints, but never in the shareable `model/` folder."""

    # Hooks

    def equip(self, stage: int) -> None:
        """Add the modules that the model has from this stage on. Called before each stage, and again on loading."""

    def extra_texts(self, stage: Stage) -> Iterable[str]:
        """Texts beside the questions whose words the model must learn."""
        return ()

    def before_stage(self, stage: Stage, table: SampleTable) -> None:
        """The model has grown but not moved, so it is still the teacher. Add columns to `table.columns` here."""

    def loss(self, batch: Batch) -> Tensor:
        """The number that a step minimises."""
        return self.task_loss(self.model(batch), batch)

    def after_stage(self, stage: Stage, table: SampleTable) -> None:
        """Keep what later stages need."""

    def answer(self, batch: Batch, stage: str | None) -> Answers:
        """Predict. `stage` is the test set's name if the method declares `told_stage`."""
        return self.model.answer(batch)

    def schedule(self, stage: Stage) -> tuple[int, float]:
        """The stage's epochs, which may be 0, and its learning rate."""
        train = self.train_config
        return (train.later_epochs, train.later_learning_rate) if self.stages else (train.epochs, train.learning_rate)

    # For the hooks to use

    @property
    def mu(self) -> float:
        """The weight of the answer loss. A term that competes with it is multiplied by this too."""
        return self.train_config.mu

    def box_losses(self, output: Output, batch: Batch) -> Tensor:
        """Each question's box loss, weighted."""
        return self.train_config.box_scale * self.model.box_loss(output, batch)

    def extra_term(self, output: Output, batch: Batch) -> Tensor | float:
        """The model's loss on the whole batch, weighted."""
        return self.train_config.box_scale * self.model.extra_loss(output, batch)

    def box_term(self, output: Output, batch: Batch) -> Tensor:
        """All of the task's loss but the answer's."""
        return self.box_losses(output, batch).mean() + self.extra_term(output, batch)

    def task_loss(self, output: Output, batch: Batch) -> Tensor:
        """The loss of plain fine-tuning."""
        return self.mu * self.model.answer_loss(output, batch).mean() + self.box_term(output, batch)

    def autocast(self) -> AbstractContextManager[Any]:
        """The precision that the model runs in."""
        dtype = autocast_dtype(torch.device(self.device)) if self.train_config.precision == "auto" else None
        # Training in fp16 would need loss scaling, which makes the host wait; such GPUs train in fp32.
        return torch.autocast(self.device, dtype, cache_enabled=False) if dtype == torch.bfloat16 else nullcontext()

    def collect(self, samples: SampleTable | Batch, function: BatchFunction) -> Batch:
        """The columns that `function` gives for all samples, in evaluation mode."""
        size = INFERENCE_QUESTIONS[self.model.batch_unit]
        if isinstance(samples, SampleTable):
            batches = samples.batches(size)
        else:
            batches = (samples.take(slice(at, at + size)) for at in range(0, samples.size, size))
        self.model.eval()
        with torch.no_grad(), self.autocast():
            return join([Batch(function(batch)) for batch in batches])

    # The learner

    def choose_recipe(self) -> Recipe | None:
        backbone = self.config.backbone or self.model_class.presets[str(self.config.preset)].backbone
        return None if backbone == "none" else recipe_for(backbone)

    def code(self) -> str:
        return code_digest(type(self), self.model_class)

    @property
    def samples_stored(self) -> int:
        return self.memory.size if self.memory else 0

    def _grid(self, samples: Samples) -> FeatureGrid:
        if self.recipe:
            features = samples.features(self.recipe)
            return FeatureGrid(*features.grid, features.shape[1])
        return NO_IMAGE

    def _build(self, grid: FeatureGrid, words: Words) -> Model:
        self.model = self.model_class(self.model_config, grid, words)
        if self.model.pixel_epochs:
            if self.recipe is None or self.recipe.name == IMPORTED.name:
                raise UsageError(f"{self.model_name} trains its backbone, so it needs one; set backbone=resnet18.")
            self.model.attach(self.recipe, self.device)
        self.picture_size = self.model.picture_size
        return self.model

    def _table(self, queries: Sequence[Queries]) -> SampleTable:
        return SampleTable(self.model, queries, self.device, self.train_config.feature_gb)

    def prepare(self, stage: Stage) -> SampleTable:
        """Make or grow the model for a stage, and give the stage's samples."""
        reseed(self.device, self.config.seed, len(self.stages), "grow")
        parts = [*stage.earlier, stage.train]
        if not self.stages or self.reads_earlier:
            words = Words.named(self.model_config.tokenizer)
            self._build(self._grid(stage.train), words)
        self.old_classes = len(self.model.answers)
        self.equip(len(self.stages))
        scenes = [labelled_scenes(part, stage) for part in parts if self.model.reads_objects]
        objects = (item for found in scenes for scene in found for item in scene.objects)
        self.model.grow([pair for part in parts for pair in part.pairs], self.extra_texts(stage), objects)
        self.model.to(self.device)
        table = self._table([part.queries(self.recipe) for part in parts])
        table.add(**question_targets(self.model, parts, stage))
        if scenes:
            table.add(**object_targets(self.model, [(part, scenes[part][at]) for part, _, at in table.visuals.frames]))
        self.knows_boxes |= bool(table.columns["has_box"].any())
        self.before_stage(stage, table)
        return table

    def stepper(self) -> Stepper:
        def loss(batch: Batch) -> Tensor:
            with self.autocast():
                return self.loss(self.model.augment(batch))

        parameters: list[Tensor] = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        return Stepper(loss, parameters, self.train_config, self.capturable and self.model.capturable)

    def learn(self, stage: Stage, context: StageContext) -> None:
        with own_randomness(self.device):
            table, place = self.prepare(stage), (self.config.seed, len(self.stages))
            schedule = Schedule(stage.name, place, *self.schedule(stage), self.train_config)
            validate = (lambda: self._score(val)) if (val := stage.val) else None
            with shared_weights(context, self.model, self._first_stage()) as found:
                if schedule.epochs and not found:
                    fit(self.model, self.stepper(), table, schedule, context, validate)
            reseed(self.device, *place, "after")
            self.model.eval()
            self.after_stage(stage, table)
        self.stages.append(stage.name)

    def _first_stage(self) -> object | None:
        """All that decides a first stage that is trained as `ft` trains it; None for any other stage."""
        if self.stages or not self.plain_first_stage:
            return None
        train = self.train_config.model_dump(exclude={"later_epochs", "later_learning_rate"})
        code = code_digest(Method, self.model_class)
        return self.config.model_dump(include={"seed", "device", "model"}), train, self.mu, self.recipe, code

    def _score(self, val: Samples) -> float:
        metric = val.dataset.manifest.metric
        scores = summarise(mark(val.pairs, self.predict(val.queries(self.recipe)), val.frames, metric))
        return scores[metric] + scores.get("miou", 0.0)

    def predict(self, queries: Queries) -> list[Prediction]:
        texts: list[str] = []

        def answer(batch: Batch) -> dict[str, Tensor]:
            answers = self.answer(batch, queries.stage)
            texts.extend(answers.texts)
            return {"confidence": answers.confidences, "corners": to_corners(answers.boxes).clamp(0, 1)}

        found = self.collect(self._table([queries]), answer)
        if not all(column.isfinite().all() for column in found.values()):
            raise VqlaError("The model's output is NaN; train it again with a lower learning rate.")
        rows = zip(
            queries.ids, texts, found["corners"].tolist(), queries.sizes, found["confidence"].tolist(), strict=True
        )
        return [
            Prediction(id=id, answer=text, box=box if self.knows_boxes and box.area else None, confidence=confidence)
            for id, text, corners, size, confidence in rows
            for box in [Box(*corners).scaled(*size)]
        ]

    def heatmaps(self, queries: Queries) -> np.ndarray | None:
        def heatmap(batch: Batch) -> dict[str, Tensor]:
            found = self.answer(batch, queries.stage).heatmap
            return {} if found is None else {"heatmap": found.float()}

        found = self.collect(self._table([queries]), heatmap).get("heatmap")
        if found is None:
            return None
        return (found if found.dim() == 3 else found.unflatten(1, self.model.grid[:2])).cpu().numpy()

    @property
    def lists_objects(self) -> bool:
        return self.model_class.detect is not Model.detect

    def detect(
        self, features: Tensor | np.ndarray, sizes: Sequence[tuple[int, int]], min_confidence: float = 0.5
    ) -> list[list[Detection]]:
        with torch.no_grad(), self.autocast():
            frames = self.model.eval().detect(torch.as_tensor(features, device=self.device), min_confidence)
        return [
            [replace(found, box=found.box.scaled(*size)) for found in frame]
            for frame, size in zip(frames, sizes, strict=True)
        ]

    def save(self, folder: Path) -> None:
        model = self.model
        notes = {
            "grid": model.grid,
            "tokens": list(model.words.rows),
            "answers": model.answers,
            "subjects": model.subjects,
            "objects": model.objects,
            "labels": [[*key, row] for key, row in model.labels.items()],
            "stages": self.stages,
            "knows_boxes": self.knows_boxes,
            "method": self.notes,
        }
        save_tensors(folder / WEIGHTS, prefixed("model", model.state_dict()) | prefixed("state", self.state), notes)
        (folder / TOKENIZER).write_text(model.words.tokenizer.to_str(), encoding="utf-8")
        if self.memory:
            save_tensors(folder / SAMPLES, self.memory)

    def load(self, folder: Path) -> None:
        tensors, notes = load_tensors(folder / WEIGHTS, self.device)
        self.stages, self.notes, self.state = notes["stages"], notes["method"], under("state", tensors)
        self.knows_boxes = notes["knows_boxes"]
        words = Words(read_tokenizer(folder / TOKENIZER), notes["tokens"])
        # Format version 1 has patches × channels, and models that need no more.
        grid = FeatureGrid(*notes["grid"]) if "grid" in notes else FeatureGrid(1, *notes["visual_shape"])
        with own_randomness(self.device):
            model = self._build(grid, words)
            model.answers, model.subjects = notes["answers"], notes["subjects"]
            model.objects = [(kind, name) for kind, name in notes.get("objects", [])]
            model.labels = {(kind, name): row for kind, name, row in notes.get("labels", [])}
            model.resize()
            for stage in range(len(self.stages)):
                self.equip(stage)
        try:
            model.to(self.device).load_state_dict(under("model", tensors))
        except RuntimeError as error:
            raise VqlaError(
                f"The weights in {folder} are of other code than this; use the run's own. {error}"
            ) from error
        if (folder / SAMPLES).exists():
            self.memory = Batch(load_tensors(folder / SAMPLES, self.device)[0])
            # In format version 1, each question has a copy of its frame.
            self.memory.setdefault("frame", torch.arange(self.memory.size, device=self.device))


class ClassifierMethod(Method):
    """A method that needs a `Classifier`, and so does not work on a model that generates its answer."""

    model: Classifier

    def __init__(self, config: RunConfig, device: str = "cpu") -> None:
        super().__init__(config, device)
        if not issubclass(self.model_class, Classifier):
            raise UsageError(
                f"{config.name} needs an answer head, which {config.model_name} lacks; use --model visualbert."
            )
