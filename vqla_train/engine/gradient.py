"""A learner that trains a network on the one loop. Methods are its subclasses, and override the hooks."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor

from vqla_data.errors import UsageError, VqlaError
from vqla_data.features.recipe import Recipe, recipe_for
from vqla_data.runtime.devices import autocast_dtype
from vqla_data.schema import Box, Prediction
from vqla_data.scoring.metrics import mark, summarise
from vqla_train.core.batch import Batch, join
from vqla_train.core.stage import Queries, Samples, Stage
from vqla_train.core.tensors import load_tensors, prefixed, save_tensors, under
from vqla_train.engine.config import RunConfig
from vqla_train.engine.learner import SAMPLES, Learner, StageContext
from vqla_train.engine.loop import Schedule, fit, reseed
from vqla_train.engine.sharing import shared_weights
from vqla_train.engine.step import Stepper
from vqla_train.engine.table import NO_IMAGE, BatchFunction, SampleTable
from vqla_train.models import build_model
from vqla_train.models.base import Answers, Model, Output
from vqla_train.models.boxes import box_loss, to_corners
from vqla_train.models.visual_bert import VisualBert
from vqla_train.models.words import TOKENIZER, Words, read_tokenizer

WEIGHTS = "weights.safetensors"
INFERENCE_BATCH = 256


class Method(Learner):
    uses_preset = True
    capturable: ClassVar[bool] = False
    """Promise that `loss` has fixed shapes, draws random numbers only on the device and never reads a tensor's
    value in Python. A GPU then replays it as a CUDA graph."""
    plain_first_stage: ClassVar[bool] = False
    """Promise that the first stage is trained as `ft` trains it, so that a comparison trains it once."""

    model: Model

    def __init__(self, config: RunConfig, device: str = "cpu") -> None:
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
        return self.task_loss(self.model(batch), batch)

    def after_stage(self, stage: Stage, table: SampleTable) -> None:
        """Keep what later stages need."""

    def answer(self, batch: Batch, stage: str | None) -> Answers:
        return self.model.answer(batch)

    def schedule(self, stage: Stage) -> tuple[int, float]:
        """The stage's epochs and learning rate."""
        train = self.config.train
        return (train.later_epochs, train.later_learning_rate) if self.stages else (train.epochs, train.learning_rate)

    # For the hooks to use

    @property
    def mu(self) -> float:
        return self.config.train.mu

    def box_losses(self, output: Output, batch: Batch) -> Tensor:
        return self.config.train.box_scale * box_loss(output.boxes, batch["box"]) * batch["has_box"]

    def box_term(self, output: Output, batch: Batch) -> Tensor:
        return self.box_losses(output, batch).mean()

    def task_loss(self, output: Output, batch: Batch) -> Tensor:
        return self.mu * self.model.answer_loss(output, batch).mean() + self.box_term(output, batch)

    def autocast(self) -> AbstractContextManager[Any]:
        dtype = autocast_dtype(torch.device(self.device)) if self.config.train.precision == "auto" else None
        # Training in fp16 would need loss scaling, which makes the host wait; such GPUs train in fp32.
        return torch.autocast(self.device, dtype, cache_enabled=False) if dtype == torch.bfloat16 else nullcontext()

    def collect(self, samples: SampleTable | Batch, function: BatchFunction) -> Batch:
        """The columns that `function` gives for all samples, in evaluation mode."""
        if isinstance(samples, SampleTable):
            batches = samples.batches(INFERENCE_BATCH)
        else:
            batches = (samples.take(slice(at, at + INFERENCE_BATCH)) for at in range(0, samples.size, INFERENCE_BATCH))
        self.model.eval()
        with torch.no_grad(), self.autocast():
            return join([Batch(function(batch)) for batch in batches])

    # The learner

    def choose_recipe(self) -> Recipe | None:
        return None if self.config.backbone == "none" else recipe_for(self.config.backbone or "resnet18")

    def prepare(self, stage: Stage) -> SampleTable:
        """Make or grow the model for a stage, and give the stage's samples."""
        reseed(self.config.seed, len(self.stages), "grow")
        parts = [*stage.earlier, stage.train]
        if not self.stages or self.reads_earlier:
            shape = stage.train.features(self.recipe).shape if self.recipe else NO_IMAGE
            self.model = build_model(self.config.model, shape, Words.named(self.config.model.tokenizer))
        self.old_classes = len(self.model.answers)
        self.equip(len(self.stages))
        self.model.grow([pair for part in parts for pair in part.pairs], self.extra_texts(stage))
        self.model.to(self.device)
        queries = [part.queries(self.recipe) for part in parts]
        table = SampleTable(self.model, queries, self.device, self.config.train.feature_gb)
        table.add_targets(self.model, parts, stage)
        self.knows_boxes |= bool(table.columns["has_box"].any())
        self.before_stage(stage, table)
        return table

    def stepper(self) -> Stepper:
        def loss(batch: Batch) -> Tensor:
            with self.autocast():
                return self.loss(batch)

        parameters: list[Tensor] = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        return Stepper(loss, parameters, self.config.train, self.capturable and self.model.capturable)

    def learn(self, stage: Stage, context: StageContext) -> None:
        table = self.prepare(stage)
        schedule = Schedule(stage.name, (self.config.seed, len(self.stages)), *self.schedule(stage), self.config.train)
        val = stage.val
        shareable = self.plain_first_stage and not self.stages
        alike = self.config.model_dump(include={"seed", "device", "model", "train"}), self.mu, self.recipe
        with shared_weights(context, self.model, alike if shareable else None) as found:
            if not found:
                fit(self.model, self.stepper(), table, schedule, context, (lambda: self._score(val)) if val else None)
        reseed(self.config.seed, len(self.stages), "after")
        self.model.eval()
        self.after_stage(stage, table)
        self.stages.append(stage.name)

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

        found = self.collect(SampleTable(self.model, [queries], self.device, self.config.train.feature_gb), answer)
        if not all(column.isfinite().all() for column in found.values()):
            raise VqlaError("The model's output is NaN; train it again with a lower learning rate.")
        rows = zip(
            queries.ids, texts, found["corners"].tolist(), queries.sizes, found["confidence"].tolist(), strict=True
        )
        return [
            Prediction(
                id=id, answer=text, box=Box(*corners).scaled(*size) if self.knows_boxes else None, confidence=confidence
            )
            for id, text, corners, size, confidence in rows
        ]

    def save(self, folder: Path) -> None:
        model = self.model
        notes = {
            "visual_shape": model.visual_shape,
            "tokens": list(model.words.rows),
            "answers": model.answers,
            "subjects": model.subjects,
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
        tokenizer = read_tokenizer(folder / TOKENIZER)
        self.model = build_model(self.config.model, tuple(notes["visual_shape"]), Words(tokenizer, notes["tokens"]))
        self.model.answers, self.model.subjects = notes["answers"], notes["subjects"]
        self.model.resize()
        for stage in range(len(self.stages)):
            self.equip(stage)
        self.model.to(self.device).load_state_dict(under("model", tensors))
        if (folder / SAMPLES).exists():
            self.memory = Batch(load_tensors(folder / SAMPLES, self.device)[0])


class ClassifierMethod(Method):
    """A method that works on VisualBERT's answer head, and so not on a model that generates its answer."""

    model: VisualBert

    def __init__(self, config: RunConfig, device: str = "cpu") -> None:
        if config.model.architecture != "visualbert":
            raise UsageError(f"{config.method} needs an answer head; use --set architecture=visualbert.")
        super().__init__(config, device)
