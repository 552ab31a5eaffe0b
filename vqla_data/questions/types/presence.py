"""Whether an object is in view. For each name, a split has as many pairs that say yes as say no."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from vqla_data.questions.types.base import Draft, QuestionType
from vqla_data.schema import FrameKey, ObjectKind, Scene, Split, Wordings

YES, NO = "yes", "no"
_SPELLINGS = {"true": YES, "false": NO, "1": YES, "0": NO}


def _sightings(scene: Scene, name: str) -> list[Draft]:
    found = [item for item in scene.objects if item.name == name and not item.doubt]
    return list(dict.fromkeys(Draft(YES, name, name, item.box, item.origin) for item in found))


def _is_absent(scene: Scene, name: str, kind: ObjectKind) -> bool:
    """An object under review may turn out to be of any class of its kind."""
    in_question = (item.name == name or (item.doubt and item.kind == kind) for item in scene.objects)
    return scene.is_complete(kind) and not any(in_question)


def balance(scenes: Iterable[Scene], names: Mapping[str, ObjectKind]) -> dict[FrameKey, list[str]]:
    """The names to ask about in each frame: all frames of the rarer answer, and a fixed draw from the others.

    `names` are the classes that are labelled wherever they appear, with their kinds.
    """
    present: dict[tuple[Split, str], dict[FrameKey, int]] = defaultdict(dict)
    absent: dict[tuple[Split, str], list[FrameKey]] = defaultdict(list)
    for scene in scenes:
        for name, kind in names.items():
            if pairs := len(_sightings(scene, name)):
                present[scene.split, name][scene.frame.key] = pairs
            elif _is_absent(scene, name, kind):
                absent[scene.split, name].append(scene.frame.key)
    chosen = defaultdict(list)
    for (split, name), with_it in sorted(present.items()):
        without, asked = _shuffled(absent[split, name], name), 0
        for key in _shuffled(with_it, name):
            if asked + with_it[key] <= len(without):
                asked += with_it[key]
                chosen[key].append(name)
        for key in without[:asked]:
            chosen[key].append(name)
    return dict(chosen)


def _shuffled(keys: Iterable[FrameKey], name: str) -> list[FrameKey]:
    """Ordered by a hash, so that labelling more frames changes few of the choices."""
    return sorted(keys, key=lambda key: hashlib.sha256(f"{key[0]} {key[1]} {name}".encode()).digest())


class Presence(QuestionType):
    name = "presence"
    wording = "Is there a {name}?"
    slot = "{name}"
    answer_kind = "presence"
    fixed_answers = True

    def drafts(self, scene: Scene) -> Iterator[Draft]:
        for name in scene.presence or ():
            yield from _sightings(scene, name) or [Draft(NO, name, name)]

    def question(self, wordings: Wordings, filler: str = "") -> str:
        return re.sub(r"^Is there a (?=[aeio]|u(?![rt]e))", "Is there an ", super().question(wordings, filler))

    def answer_key(self, answer: str) -> str:
        key = super().answer_key(answer)
        return _SPELLINGS.get(key, key)

    def admits(self, answer: str) -> bool:
        return self.answer_key(answer) in (YES, NO)
