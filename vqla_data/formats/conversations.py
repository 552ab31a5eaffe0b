"""Conversations about pictures, as vision-language models are trained on: Surg-396K, SurgCheck and our own exports."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from vqla_data.formats import reading
from vqla_data.formats.chat_records import ChatRecord, Exchange, entries
from vqla_data.formats.entries import checked
from vqla_data.questions.templates import FREE, match_template
from vqla_data.questions.types import TYPES
from vqla_data.schema import Frame, FrameKey, Question, Rule, Scene
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source
from vqla_data.source.faults import LEAKING
from vqla_data.source.naming import folder_split
from vqla_data.vlm.choices import Choices
from vqla_data.vlm.conventions import get_convention
from vqla_data.vlm.prompts import sentences_of
from vqla_data.vlm.replies import announced, box_numbers, without_thinking, words_of
from vqla_data.vlm.scale import WrittenBox, check_scale, convention_of

BOXES = Rule("box-convention", "warning", "Check the boxes in `vqla-data audit`, and name their scale with --boxes.")

_NAME_WORDS = 4  # a longer answer is a sentence


class _Asked(NamedTuple):
    exchange: Exchange
    frame: Frame
    question: Question
    type: str
    """By the question's wording."""


def _answer(reply: str) -> str:
    """A reply without its reasoning and its boxes. Their labels count only where nothing else is said."""
    text = without_thinking(reply)
    if said := announced(text):
        answer = said[-1]
    else:
        lines = text.splitlines()
        plain = [line for line in lines if "<bbox>" not in line and not _has_box(line)]
        answer = text if len(plain) == len(lines) else words_of("\n".join(plain)) or words_of(text)
    answer = " ".join(answer.split())
    return answer.removesuffix(".").strip() if len(answer.split()) <= _NAME_WORDS else answer


def _has_box(line: str) -> bool:
    return "<loc" in line or get_convention("pixels").find(line) is not None


def _asked(source: Source, exchange: Exchange, frame: Frame, line: int | None) -> _Asked:
    """Whatever else the turn says, a question in a known wording is that question."""
    sentences, type = sentences_of(exchange.turn), FREE
    questions = [sentence for sentence in sentences if sentence.endswith("?")]
    text, vocabulary = " ".join(sentences), source.vocabulary
    if len(questions) == 1 and (
        match := match_template(questions[0], vocabulary.questions, (*TYPES, *vocabulary.tags))
    ):
        text, type = questions[0], match[0]
    return _Asked(exchange, frame, Question(question=text, answer=_answer(exchange.reply), line=line), type)


def _read_sentences(source: Source, asked: list[_Asked]) -> None:
    """Find the class in answers such as "It is a hook". A sentence without one makes its question a free one."""
    choices, typed = Choices(), defaultdict(list)
    for one in asked:
        if one.type != FREE:
            answer = one.question.answer
            in_prose = len(answer.split()) > _NAME_WORDS or bool({"is", "are", "it's"} & set(answer.lower().split()))
            typed[in_prose].append(one)
    named = (one.question.model_copy(update={"type": one.type}) for one in typed[False])
    choices.add(source.vocabulary, (question for question in named if not choices.is_fixed(question.type)))
    for one in typed[True] + [one for one in typed[False] if choices.is_fixed(one.type)]:
        question = one.question
        if found := choices.read(one.type, question.question, question.answer):
            question.answer = found
        elif len(question.answer.split()) > 2:
            question.type = FREE


def _read_boxes(source: Source, file: str, asked: list[_Asked]) -> None:
    named, path = source.options.boxes, source.root / file
    convention = convention_of((one.exchange.reply for one in asked), named, path)
    written = []
    for exchange, frame, question, _ in asked:
        size = frame.width, frame.height
        if exchange.numbers:
            question.box = get_convention(exchange.convention).to_box(exchange.numbers, *size).shifted(0)
        elif numbers := box_numbers(exchange.reply, convention):
            written.append(WrittenBox(numbers, *size))
            question.box = convention.to_box(numbers, *size).shifted(0)
    for note in check_scale(written, convention, bool(named), path):
        source.report(BOXES(note, file))


class _Scenes:
    """The scenes so far. The records about one picture may lie anywhere, in any file."""

    def __init__(self, source: Source, files: list[str]) -> None:
        self.source, self.names, self.frames = source, reading.ImageNames(source, files), reading.Frames(source)
        self.by_key: dict[FrameKey, Scene] = {}
        self._known: dict[object, Frame] = {}

    def of(self, record: ChatRecord, file: str, line: int | None) -> Scene:
        name, size = record.image(), (record.width, record.height) if record.width and record.height else None
        if (file, name, size) not in self._known:
            self._known[file, name, size] = self.frames(self.names(name, file), file, line, size=size)
        frame = self._known[file, name, size]
        split = reading.split_named(record.split) or reading.file_split(file) or folder_split(frame.path or "")
        if frame.key not in self.by_key:
            self.by_key[frame.key] = Scene(frame=frame, split=split or "unassigned", templated=False, file=file)
        scene = self.by_key[frame.key]
        if scene.frame != frame:
            raise BadRecord(UNREADABLE, f"'{name}' and '{scene.frame.path}' are both frame {frame.frame}")
        if split and scene.split not in (split, "unassigned"):
            self.source.report(LEAKING(f"frame {frame.frame} of {frame.video} is in two splits", file, line))
        return scene


def _read_file(source: Source, file: str, scenes: _Scenes) -> list[_Asked]:
    asked: list[_Asked] = []
    if not (found := entries(source, file)):
        source.skip(file, "holds no conversations")
    for line, what, entry in found:
        with source.record(file, line):
            record = checked(ChatRecord, entry, what)
            exchanges, scene = record.exchanges(), scenes.of(record, file, line)
            for exchange in exchanges:
                asked.append(_asked(source, exchange, scene.frame, line))
                scene.questions.append(asked[-1].question)
    _read_boxes(source, file, asked)
    return asked


def read(source: Source) -> Iterator[Scene]:
    files = source.files(".json", ".jsonl")
    scenes, asked = _Scenes(source, files), []
    for file in files:
        with source.record(file):
            asked += _read_file(source, file, scenes)
    _read_sentences(source, asked)
    yield from scenes.by_key.values()


READER = Reader(read, "JSON or JSON Lines files whose records have an image, and conversations or messages")
