"""`vqla-data build`."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from vqla_data.build.assemble import assemble
from vqla_data.build.edits import apply_edits, prepare_to_replace
from vqla_data.build.replacing import earlier_build
from vqla_data.errors import UsageError, VqlaError
from vqla_data.questions.vocabulary_file import load_vocabulary
from vqla_data.readers import get_reader
from vqla_data.schema import BuildOptions, Manifest, Split
from vqla_data.source import Reader, Source
from vqla_data.source.files import SYNTHETIC_MARKER, printable
from vqla_data.store.atomic import locked
from vqla_data.store.dataset import Dataset
from vqla_data.store.records import explain
from vqla_data.store.workspace import Workspace, WorkspaceLike


def _existing(path: Path, flag: str) -> Path:
    path = path.expanduser()
    if not path.exists():
        raise VqlaError(f"{path} does not exist; give the right path with {flag}.")
    if printable(str(path := path.resolve())) != str(path):
        raise VqlaError(f"The path {path} is not UTF-8; rename it, or give another with {flag}.")
    return path


def _relative(path: Path, start: Path) -> str | None:
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:  # on another Windows drive
        return None


def _collection(reader: Reader, source: Path, earlier: Manifest | None) -> str:
    """What tells two hospitals' `video1` apart: a public dataset's name, or the folder where a source was first met."""
    if earlier and not (reader.collection or get_reader(earlier.reader).collection):
        return earlier.collection
    place = source if source.is_dir() else source.parent
    collection = reader.collection or f"{place.name}-{hashlib.sha256(os.fsencode(place)).hexdigest()[:6]}"
    return collection + "-synthetic" * (place / SYNTHETIC_MARKER).is_file()


def build_dataset(
    reader: str,
    source: Path | str | None = None,
    name: str | None = None,
    workspace: WorkspaceLike = None,
    *,
    force: bool = False,
    **flags: Any,
) -> Dataset:
    """Read a source into the workspace. `flags` are the fields of `BuildOptions`.

    A dataset of this name from another source, or of a newer format, is replaced only with `force`.
    Raises `BuildError`, which lists every finding, if the source has errors.
    """
    spec, name, workspace = get_reader(reader), name or reader, Workspace(workspace)
    try:
        options = BuildOptions(**flags)
    except ValidationError as error:
        raise UsageError(explain(error)) from error
    path = _existing(Path(source or workspace.raw(name)), "--source")
    options.images = options.images and _existing(options.images, "--images")
    options.vocabulary = options.vocabulary and _existing(options.vocabulary, "--vocabulary")
    if options.images and not options.images.is_dir():
        raise UsageError(f"--images takes a folder, and {options.images} is a file.")
    vocabulary = load_vocabulary(options.vocabulary, spec.vocabulary) if options.vocabulary else spec.vocabulary

    with locked(workspace.dataset(name)):
        collection = _collection(spec, path, earlier_build(name, path, workspace, force))
        stored = None
        with suppress(VqlaError):
            stored = Dataset(name, workspace)
        if stored:
            prepare_to_replace(stored)
        files = Source(path, name, workspace, options, vocabulary, collection)
        scenes = spec.read(files)  # a reader may choose the image root before it returns its iterator
        scenes = files.numbering.finish(scenes, show_guesses=not (spec.collection or files.pattern))
        manifest = Manifest(
            name=name,
            reader=reader,
            collection=files.collection,
            source=str(path),
            image_root=str(files.image_root),
            image_root_from_workspace=_relative(files.image_root, workspace.root),
            options=options,
            vocabulary=files.vocabulary,
            own_split_stands=spec.keeps_split or files.exported,
        )
        earlier: dict[str, Split] = {}
        if workspace.annotations(name).exists():
            scenes = apply_edits(workspace, manifest, scenes, files.report)
            earlier = stored.manifest.videos if stored else {}
        assemble(manifest, workspace, scenes, files.findings, files.account, earlier)
        for tidy_up in files.after_build:
            tidy_up()
        return Dataset(name, workspace)
