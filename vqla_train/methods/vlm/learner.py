"""Asks a vision-language model each question. All that it takes from a stage is which answers are allowed."""

import hashlib
import json
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from vqla_data.errors import UsageError, VqlaError
from vqla_data.progress import progress_bar, say
from vqla_data.questions.names import fold
from vqla_data.questions.templates import FREE, in_english, match_template, question_key
from vqla_data.questions.types import TYPES
from vqla_data.schema import FORMAT_VERSION, Prediction, Question, Record, Wordings
from vqla_data.scoring.blind import Blind
from vqla_data.scoring.rare import learn_without_rare
from vqla_data.store.atomic import write_text
from vqla_data.store.records import read_document
from vqla_data.vlm.choices import Choices
from vqla_data.vlm.conventions import CONVENTIONS, get_convention
from vqla_data.vlm.prompts import MOST_CHOICES, prompt
from vqla_data.vlm.replies import UNREADABLE, box_numbers, short_answer, words_of
from vqla_data.vlm.scale import WrittenBox, check_scale, convention_of
from vqla_train.core.stage import Queries, Stage
from vqla_train.engine.config import RunConfig
from vqla_train.engine.learner import Learner, StageContext
from vqla_train.methods.vlm.asking import CACHE, Replier, ask_all
from vqla_train.methods.vlm.endpoint import Endpoint, chat_url, require_consent

STATE, SOURCES, NO_BOXES = "answers.json", ".vlm", "none"
_FEW = 10  # questions; fewer get no progress bar, and their boxes tell nothing of a scale


class _Known(Record):
    """What the stages so far have shown of their questions."""

    format_version: int = FORMAT_VERSION
    source: str = Field("", description="Names the file in the workspace that says which model is asked, and where.")
    choices: Choices = Field(default_factory=Choices)
    wordings: Wordings = {}
    types: dict[str, bool] = Field({}, description="For each type of question, whether its pairs have boxes.")


def _family(model: str) -> str | None:
    """The box convention that a model's name tells."""
    name = fold(Path(model).name)
    if "smolvlm" in name:  # it has no box format
        return NO_BOXES
    return next((family for family in CONVENTIONS if fold(family) in name and "onevision" not in name), None)


class VisionLanguageModel(Learner):
    """Zero-shot, or a model that was fine-tuned elsewhere."""

    summary = "A vision-language model, asked each question with its allowed answers: --set vlm=MODEL."
    stores = "P1: the names of the answers"
    unused_settings = ("backbone",)
    private_settings = ("vlm", "endpoint")

    class Settings(Learner.Settings):
        vlm: str = Field("", description="A hub id or a folder; with an endpoint, the server's name for the model.")
        endpoint: str | None = Field(None, description="An OpenAI-compatible server, such as http://localhost:8000/v1.")
        boxes: str | None = Field(None, description="Its box convention, or 'none'. Default: by its name, else pixels.")
        prompt: Literal["choices", "question"] = Field(
            "choices", description="question is the bare question, for a model that was fine-tuned on an export."
        )
        max_tokens: int = Field(128, gt=0, description="Of a reply. A model that reasons first needs thousands.")
        tiles: bool = Field(False, description="Let SmolVLM and Idefics also see enlarged tiles: many times slower.")
        workers: int = Field(8, gt=0, le=64, description="Requests that an endpoint gets at once.")
        timeout: float = Field(120, gt=0, description="Seconds to wait for an endpoint.")
        retries: int = Field(3, ge=0, le=10, description="After a time-out, a lost connection, or status 429 or 5xx.")

        @field_validator("endpoint")
        @classmethod
        def _is_an_address(cls, endpoint: str | None) -> str | None:
            if endpoint is not None:
                chat_url(endpoint)
            return endpoint

        @field_validator("boxes")
        @classmethod
        def _is_a_convention(cls, boxes: str | None) -> str | None:
            return boxes if boxes in (None, NO_BOXES) else get_convention(str(boxes)).name

    settings: Settings

    def __init__(self, config: RunConfig, device: str = "cpu") -> None:
        super().__init__(config, device)
        settings, self.known = self.settings, _Known()
        if settings.endpoint:
            require_consent(chat_url(settings.endpoint))

    @property
    def boxes(self) -> str | None:
        """The model's box convention, if the settings or its name tell it."""
        return self.settings.boxes or _family(self.settings.vlm)

    @property
    def model_name(self) -> str:
        """The model's name in tables, without its publisher or folder."""
        return Path(self.settings.vlm).name

    @cached_property
    def replier(self) -> Replier:
        """The model, here or behind its endpoint."""
        settings = self.settings
        if settings.endpoint:
            return Endpoint(settings.endpoint, settings.vlm, settings.max_tokens, settings.timeout, settings.retries)
        from vqla_train.methods.vlm.local import LocalModel

        return LocalModel(settings.vlm, settings.max_tokens, settings.tiles, self.device)

    def _remember_model(self) -> None:
        """The model's path and address stay in the workspace; the shared model folder only points to them."""
        text = self.settings.model_dump_json(include=set(self.private_settings))
        self.known.source = hashlib.sha256(text.encode()).hexdigest()[:16]
        if self.workspace:
            write_text(self.workspace / SOURCES / self.known.source, text)

    def _recall_model(self) -> None:
        if self.settings.vlm:
            return
        if not self.known.source:
            raise UsageError("Name the model, as in --set vlm=HuggingFaceTB/SmolVLM-256M-Instruct.")
        if not (self.workspace and (file := self.workspace / SOURCES / Path(self.known.source).name).is_file()):
            raise VqlaError("Only the workspace that made this run knows which model it asks; give --workspace.")
        self.settings = self.settings.model_copy(update=json.loads(file.read_bytes()))

    def learn(self, stage: Stage, context: StageContext) -> None:
        self._recall_model()
        self._remember_model()
        manifest, known = stage.train.dataset.manifest, self.known
        vocabulary = manifest.vocabulary
        if manifest.options.tools:
            tools = [tool for tool in vocabulary.tools if tool in manifest.labelled]
            vocabulary = vocabulary.model_copy(update={"tools": tools})
        # The model folder is shared, and a free question that few frames have may tell of a patient.
        common, pairs = Blind(), stage.train.pairs
        learn_without_rare(common, pairs, stage.train.frames)
        kept = (pair for pair in pairs if pair.type != FREE or question_key(pair.question) in common.questions)
        known.choices.add(vocabulary, kept)
        known.wordings |= vocabulary.questions
        for pair in pairs:
            known.types[pair.type] = known.types.get(pair.type, False) or pair.box is not None

    def _understand(self, text: str) -> Question:
        """The question in plain English, with its type."""
        known = self.known
        types = [name for name in dict.fromkeys([*TYPES, *known.types]) if name != FREE]
        match = None if question_key(text) in known.choices.free_kinds else match_template(text, known.wordings, types)
        question = Question(question=text, answer="", type=match[0] if match else FREE, subject=match and match[1])
        question.question = in_english(question)[0]
        return question

    def _allowed(self, question: Question) -> list[str]:
        choices = self.known.choices
        kind = choices.kind(question.type, question.question)
        is_new = question.type == FREE and question_key(question.question) not in choices.free_kinds
        return [] if is_new else choices.allowed(kind)

    def _prompt(self, question: Question) -> str:
        if self.settings.prompt == "question":
            return question.question
        boxed = self.boxes != NO_BOXES and self.known.types.get(question.type or FREE, False)
        convention = get_convention(self.boxes or "pixels") if boxed else None
        return prompt(question.question, self._allowed(question), convention)

    def _prediction(self, id: str, question: Question, reply: str) -> Prediction:
        answer = self.known.choices.read(question.type, question.question, reply)
        if not 0 < len(self._allowed(question)) <= MOST_CHOICES:
            answer = answer or short_answer(reply)
        return Prediction(id=id, answer=answer or "", note=None if answer else f"{UNREADABLE}: {words_of(reply)[:200]}")

    def _add_boxes(self, predictions: list[Prediction], replies: list[str], sizes: list[tuple[int, int]]) -> None:
        source, flag, written = f"the replies of {self.settings.vlm}", "--set boxes=", []
        convention = convention_of(replies, self.boxes, source, flag)
        for prediction, reply, size in zip(predictions, replies, sizes, strict=True):
            if numbers := box_numbers(reply, convention):
                written.append(WrittenBox(numbers, *size))
                prediction.box = convention.to_box(numbers, *size)
        for note in check_scale(written, convention, bool(self.boxes), source, flag) if len(written) >= _FEW else ():
            say(f"Note: {note}.")

    def predict(self, queries: Queries) -> list[Prediction]:
        self._recall_model()
        understood = {text: self._understand(text) for text in set(queries.questions)}
        questions, many = [understood[text] for text in queries.questions], len(queries.ids) >= _FEW
        workers = self.settings.workers if self.settings.endpoint else 1
        with progress_bar("Replies", len(questions)) if many else nullcontext(lambda count: None) as advance:
            prompts = list(map(self._prompt, questions))
            replies = ask_all(
                self.replier, queries.pictures, prompts, workers, self.workspace and self.workspace / CACHE, advance
            )
        predictions = list(map(self._prediction, queries.ids, questions, replies))
        if self.boxes != NO_BOXES:
            self._add_boxes(predictions, replies, queries.sizes)
        if many and (unreadable := sum(not prediction.answer for prediction in predictions)):
            say(f"Note: {unreadable:,} of {len(replies):,} replies could not be read, and count as wrong.")
        return predictions

    def save(self, folder: Path) -> None:
        (folder / STATE).write_text(self.known.model_dump_json(), encoding="utf-8")

    def load(self, folder: Path) -> None:
        self.known = read_document(folder / STATE, _Known, "copy the run again")
