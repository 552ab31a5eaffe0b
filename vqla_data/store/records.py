"""Stored records: versioned JSON documents and JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from vqla_data.errors import VqlaError
from vqla_data.schema import FORMAT_VERSION, Scene, SceneObject

R = TypeVar("R", bound=BaseModel)


def check_version(version: object, path: Path) -> None:
    if not isinstance(version, int):
        raise VqlaError(f"{path} has no format version, so this toolkit did not write it; check the path.")
    if version > FORMAT_VERSION:
        raise VqlaError(f"{path} has format version {version}, newer than this release reads; upgrade vqla.")


def explain(error: ValidationError) -> str:
    """A validation error in one line."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ") for problem in error.errors()[:5]
    )


def read_document(path: Path, record: type[R], remedy: str) -> R:
    """Read a JSON file that has a `format_version`."""
    try:
        document = json.loads(path.read_bytes())
        check_version(document.get("format_version") if isinstance(document, dict) else None, path)
        return record.model_validate(document)
    except ValueError as error:
        reason = explain(error) if isinstance(error, ValidationError) else error
        raise VqlaError(f"{path} is damaged ({reason}); {remedy}.") from error


def to_line(record: BaseModel) -> bytes:
    return record.__pydantic_serializer__.to_json(record, exclude_none=True) + b"\n"


def write_lines(path: Path, records: Iterable[BaseModel]) -> None:
    with path.open("wb") as file:
        file.writelines(map(to_line, records))


def read_lines(path: Path, record: type[R]) -> Iterator[R]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                yield record.model_validate_json(line)
            except ValidationError as error:
                raise VqlaError(f"{path}, line {number}, is damaged ({explain(error)}); make it again.") from error


def upgrade_scene(scene: Scene) -> Scene:
    """A scene of format version 1 in today's terms, so that it gives the pairs that it gave."""
    upgrade_objects(scene.objects)
    if scene.replaced:
        upgrade_scene(scene.replaced)
    return scene


def upgrade_objects(objects: Iterable[SceneObject]) -> None:
    """In format version 1, every organ counted as operated on."""
    for item in objects:
        if item.kind == "organ":
            item.operated = True
