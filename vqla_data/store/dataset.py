"""A built dataset."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from vqla_data.errors import UsageError, VqlaError, nearest
from vqla_data.schema import SPLITS, Finding, Frame, FrameKey, Manifest, QAPair, Scene, SourceFile, Split
from vqla_data.store.atomic import recover_folder
from vqla_data.store.records import R, read_document, read_lines, upgrade_scene
from vqla_data.store.workspace import Workspace

MANIFEST, SCENES, PAIRS, FINDINGS, FILES = "manifest.json", "scenes.jsonl", "qa.jsonl", "findings.jsonl", "files.jsonl"


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _splits(split: Split | None) -> tuple[Split, ...]:
    if split is not None and split not in SPLITS:
        raise UsageError(f"There is no split {split!r}; the splits are {', '.join(SPLITS)}.")
    return (split,) if split else SPLITS


class Dataset:
    """A dataset as it is stored. Open one with `vqla_data.open_dataset`, which first applies new annotations.

    Scenes and pairs are streamed from disk, so memory does not grow with the dataset.
    """

    def __init__(self, name: str, workspace: Workspace) -> None:
        self.name, self.workspace, self.folder = name, workspace, workspace.dataset(name)
        recover_folder(self.folder)
        if not (self.folder / MANIFEST).exists():
            raise VqlaError(
                f"There is no dataset '{name}' in {workspace.root}; make it with `vqla-data build`, or give "
                f"--workspace. {nearest(name, workspace.dataset_names())}"
            )
        self.manifest = read_document(self.folder / MANIFEST, Manifest, "build the dataset again")
        self.manifest.name = name  # its folder may have been renamed or copied

    def _read(self, file: str, record: type[R]) -> Iterator[R]:
        if file_sha256(self.folder / file) != self.manifest.checksums[file]:
            raise VqlaError(
                f"{self.folder / file} is not the file that was built. If another command has just rebuilt "
                f"'{self.name}', run this one again; otherwise build the dataset again."
            )
        return read_lines(self.folder / file, record)

    def scenes(self, split: Split | None = None) -> Iterator[Scene]:
        """Every scene, unlabelled ones too."""
        wanted = _splits(split)
        scenes = (scene for scene in self._read(SCENES, Scene) if scene.split in wanted)
        return map(upgrade_scene, scenes) if self.manifest.format_version == 1 else scenes

    def pairs(self, split: Split | None = None) -> Iterator[QAPair]:
        """The pairs; those of one frame follow each other."""
        wanted = _splits(split)
        return (pair for pair in self._read(PAIRS, QAPair) if pair.split in wanted)

    def frames(self, split: Split | None = None) -> dict[FrameKey, Frame]:
        """The labelled frames."""
        return {scene.frame.key: scene.frame for scene in self.scenes(split) if scene.labelled}

    def findings(self) -> list[Finding]:
        """What the build found wrong, or worth a note."""
        return list(self._read(FINDINGS, Finding))

    def files(self) -> Iterator[SourceFile]:
        """Every file of the source, as read or skipped."""
        return self._read(FILES, SourceFile)

    @cached_property
    def image_root(self) -> Path:
        """The folder that frames' paths start from. It may have moved with the workspace, or stayed behind."""
        built_at, relative = Path(self.manifest.image_root), self.manifest.image_root_from_workspace
        if relative is None:
            return built_at
        moved = (self.workspace.root / relative).resolve()
        inside = moved.is_relative_to(self.workspace.root)
        return moved if moved.exists() and (inside or not built_at.exists()) else built_at

    def image_path(self, frame: Frame) -> Path | None:
        """The frame's file, or None if it is missing."""
        path = self.image_root / frame.path if frame.path else None
        return path if path and path.is_file() else None

    def missing_frames_remedy(self) -> str:
        """The sentence that ends a message about frames that are not on disk."""
        return (
            f"They are expected under {self.image_root}. Put them there, or give their new place with --source or "
            f"--images, and build '{self.name}' again."
        )
