"""The floor, as a learner."""

from pathlib import Path

from vqla_data.schema import Prediction
from vqla_data.scoring.blind import Blind
from vqla_data.scoring.rare import learn_without_rare
from vqla_data.store.records import read_document
from vqla_train.core.stage import Queries, Stage
from vqla_train.engine.config import RunConfig
from vqla_train.engine.learner import Learner, StageContext


class BlindLearner(Learner):
    summary = "Each question's commonest answer and median box, with no image: the floor."
    stores = "P1: counts of answers and coordinates"
    uses_torch = False
    unused_settings = ("backbone",)

    def __init__(self, config: RunConfig, device: str = "cpu") -> None:
        super().__init__(config, device)
        self.counts = Blind()

    def learn(self, stage: Stage, context: StageContext) -> None:
        learn_without_rare(self.counts, stage.train.pairs, stage.train.frames)

    def predict(self, queries: Queries) -> list[Prediction]:
        return self.counts.answer(queries.ids, queries.questions, queries.sizes)

    def save(self, folder: Path) -> None:
        (folder / "blind.json").write_text(self.counts.model_dump_json(), encoding="utf-8")

    def load(self, folder: Path) -> None:
        self.counts = read_document(folder / "blind.json", Blind, "copy the run again")
