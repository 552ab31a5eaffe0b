"""Deleting what the workspace holds of frames that were removed for good. The user's source files are never touched."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from vqla_data.schema import Frame
from vqla_data.store.dataset import Dataset
from vqla_data.store.labels import Removed


def delete_pictures(frames: Iterable[Frame], image_root: Path, taken_from_videos: Path) -> None:
    """Delete the frames' pictures, if they lie in the workspace's folder `taken_from_videos`."""
    for frame in frames:
        if frame.path and (path := image_root / frame.path).resolve().is_relative_to(taken_from_videos.resolve()):
            path.unlink(missing_ok=True)


def _left_over(dataset: Dataset, removed: Removed) -> list[Frame]:
    """Removed frames that the dataset lacks, but that a build at another --fps took from the same video files."""
    folders: dict[Path, list[Frame]] = defaultdict(list)
    for scene in dataset.scenes():
        if scene.frame.path:
            folders[Path(scene.frame.path).parent].append(scene.frame)
    frames = []
    for folder, (known, *_) in folders.items():
        offset = known.frame - _number(Path(str(known.path)))  # the frames in the video's earlier files
        for file in (dataset.image_root / folder).glob("frame*.jpg"):
            frames.append(known.model_copy(update={"frame": offset + _number(file), "path": str(folder / file.name)}))
    return [frame for frame in frames if removed.holds(frame.key)]


def _number(picture: Path) -> int:
    return int(picture.stem.removeprefix("frame"))


def purge(dataset: Dataset, removed: Removed) -> None:
    """Delete the pictures and features of the removed frames that the stored dataset still has."""
    if set(removed) <= set(dataset.manifest.removed):
        return
    from vqla_data.features.upkeep import forget_frames

    forget_frames(dataset, {scene.frame.key for scene in dataset.scenes() if removed.holds(scene.frame.key)})
    if dataset.image_root.resolve() == (folder := dataset.workspace.frames(dataset.name)).resolve():
        delete_pictures(_left_over(dataset, removed), dataset.image_root, folder)
