"""The user's vocabulary file: names, aliases, tags and wordings."""

import tomllib
from pathlib import Path

from pydantic import ValidationError

from vqla_data.errors import VqlaError, nearest
from vqla_data.questions.names import Names
from vqla_data.questions.types import TYPES, question_type, tag_name
from vqla_data.schema import NAME_KINDS, Vocabulary
from vqla_data.store.records import explain


def _check_wordings(vocabulary: Vocabulary) -> None:
    asked: dict[str, str] = {}
    for name in (*TYPES, *vocabulary.tags):
        type = question_type(name)
        wording = type.wording_in(vocabulary.questions)
        if type.slot and wording.count(type.slot) != 1:
            raise ValueError(f"the {name} question must hold {type.slot} once")
        if asked.setdefault(wording, name) != name:
            raise ValueError(f"the {asked[wording]} and {name} questions have the same wording")
    if unknown := sorted(vocabulary.questions.keys() - asked.values()):
        hint = nearest(unknown[0], asked.values())
        raise ValueError(f"'{unknown[0]}' in [questions] is no question type, and is not listed in [tags]. {hint}")


def _merged(given: Vocabulary, base: Vocabulary) -> Vocabulary:
    given.tags = {tag_name(tag): values for tag, values in given.tags.items()}
    aliases, tags = base.aliases | given.aliases, {tag: list[str]() for tag in given.tags} | base.tags
    names = Names(base.model_copy(update={"closed": [], "aliases": aliases, "tags": tags}))
    kinds = (*NAME_KINDS, *tags)
    for kind in kinds:
        for name in given.names(kind):
            names.resolve(name, kind)
    merged = names.vocabulary
    merged.closed = [kind for kind in kinds if kind in base.closed or given.names(kind)]
    # With the tools listed, an alias of something unlisted can only be a slip.
    for alias, name in given.aliases.items():
        if given.tools and not any(names.find(name, kind) for kind in kinds):
            known = [name for kind in kinds for name in merged.names(kind)]
            raise ValueError(f"the alias '{alias}' means '{name}', which is not listed. {nearest(name, known)}")
    merged.questions |= {key if key in TYPES else tag_name(key): text for key, text in given.questions.items()}
    _check_wordings(merged)
    return merged


def load_vocabulary(path: Path, base: Vocabulary) -> Vocabulary:
    """A user's TOML file on top of a reader's own names. Each list that it gives is closed."""
    try:
        return _merged(Vocabulary.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig"))), base)
    except UnicodeDecodeError as error:
        raise VqlaError(f"{path} is not UTF-8 text; save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        reason = explain(error) if isinstance(error, ValidationError) else error
        raise VqlaError(f"{path} is not a valid vocabulary: {reason}") from error
