"""What a model has learned of questions and pictures. It travels with the weights, and holds no sample."""

from collections.abc import Collection
from pathlib import Path

from pydantic import Field

from vqla_data.features.recipe import Recipe
from vqla_data.schema import FORMAT_VERSION, Record
from vqla_data.store.records import read_document
from vqla_train.core.stage import Samples
from vqla_train.guard.pictures import LearnedPictures
from vqla_train.guard.questions import LearnedQuestions

FILE = "guard.json"


class Guard(Record):
    format_version: int = FORMAT_VERSION
    questions: LearnedQuestions = Field(default_factory=LearnedQuestions)
    pictures: LearnedPictures = Field(default_factory=LearnedPictures)

    @classmethod
    def load(cls, folder: Path, subjects: Collection[str], question_keys: Collection[str]) -> "Guard":
        """A model of format 1 has no guard's file: its questions come from its history, and it accepts any picture."""
        if (folder / FILE).exists():
            return read_document(folder / FILE, cls, "copy the run again")
        questions = LearnedQuestions.from_version_1(subjects, question_keys)
        return cls(questions=questions, pictures=LearnedPictures(stages=[None]))

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(self.model_dump_json(), encoding="utf-8")

    def learn(self, samples: Samples, recipe: Recipe | None) -> None:
        """Note a stage's training data, of which the learner read the features of `recipe`."""
        self.questions.learn(samples.pairs, samples.dataset.manifest)
        self.pictures.learn(samples, recipe)
