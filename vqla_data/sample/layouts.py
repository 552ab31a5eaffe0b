"""The sample's three datasets, each written as its real namesake is laid out."""

import filecmp
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import Image

from vqla_data.errors import UsageError, VqlaError
from vqla_data.formats import voc, vqla
from vqla_data.questions.templates import ask
from vqla_data.sample.scenes import Picture, film
from vqla_data.sample.tissue import Look
from vqla_data.schema import Frame, Scene, Wordings
from vqla_data.source.files import SYNTHETIC_MARKER

NOTE = "Drawn by `vqla-data sample`. Only the layout and the class names are those of the real dataset.\n"
M2CAI_NAMES = {"bipolar_forceps": "Bipolar", "grasper": "Grasper", "hook": "Hook", "clipper": "Clipper"}


def _new(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _frame(picture: Picture) -> Frame:
    return Frame(collection="", video="", frame=0, width=picture.image.width, height=picture.image.height)


def _write_endovis18(folder: Path, video: int, number: int, picture: Picture) -> None:
    folder /= f"seq_{video}"
    picture.image.save(_new(folder / "left_frames" / f"frame{number:03d}.png"), compress_level=1)
    pairs = ask(Scene(frame=_frame(picture), objects=picture.objects), Wordings())
    # As in the real release, there are no tool questions: the build adds them.
    lines = (vqla.to_text(pair.question, pair.answer, pair.box) for pair in pairs if pair.box and pair.type != "tool")
    _new(folder / "vqla" / "label" / f"frame{number:03d}_QA.txt").write_bytes("".join(lines).encode())


def _write_endovis17(folder: Path, video: int, number: int, picture: Picture) -> None:
    folder, name = folder / f"instrument_dataset_{video}", f"frame{number:03d}.png"
    picture.image.save(_new(folder / "left_frames" / name), compress_level=1)
    for tool in SAMPLES["endovis17"].tools:
        mask = picture.masks.get(tool) or Image.new("L", picture.image.size)
        mask.point(lambda value: 10 * bool(value)).save(_new(folder / "ground_truth" / f"{tool.title()}_labels" / name))


def _write_m2cai(folder: Path, video: int, number: int, picture: Picture) -> None:
    name = f"v{video:02d}_{25 * number:06d}"
    picture.image.save(_new(folder / "JPEGImages" / f"{name}.jpg"), quality=92)
    objects = [item.model_copy(update={"name": M2CAI_NAMES[item.name]}) for item in picture.objects]
    _new(folder / "Annotations" / f"{name}.xml").write_bytes(
        voc.to_xml(f"{name}.jpg", _frame(picture), objects).encode()
    )


class Sample(NamedTuple):
    write: Callable[[Path, int, int, Picture], None]
    look: Look
    tools: tuple[str, ...]
    train: tuple[int, ...]
    test: tuple[int, ...]
    """The reader's default test videos."""


SAMPLES = {
    "endovis18": Sample(
        _write_endovis18,
        Look((480, 384), (150, 52, 56), (236, 160, 140), (140, 62, 84), 0.35),
        ("bipolar_forceps", "prograsp_forceps", "monopolar_curved_scissors", "large_needle_driver"),
        (2, 3, 4, 6, 7, 9),
        (1, 5, 16),
    ),
    "endovis17": Sample(
        _write_endovis17,
        Look((480, 384), (112, 40, 72), (226, 132, 156), None, 0.45),
        ("bipolar_forceps", "large_needle_driver", "vessel_sealer", "grasping_retractor"),
        (1, 2, 3, 4),
        (9, 10),
    ),
    "m2cai": Sample(
        _write_m2cai,
        Look((528, 352), (128, 48, 30), (232, 180, 88), None, 0.7),
        ("grasper", "bipolar_forceps", "hook", "clipper"),
        (1, 2, 3, 4),
        (7, 9),
    ),
}


def _draw_video(folder: Path, video: int, frames: int, seed: int) -> None:
    sample = SAMPLES[folder.name]
    draw = np.random.default_rng([seed, list(SAMPLES).index(folder.name), video])
    count = frames if video in sample.train else (frames + 1) // 2
    for number, picture in enumerate(film(draw, sample.look, sample.tools, count)):
        sample.write(folder, video, number, picture)


def _is_copy(drawn: Path, there: Path) -> bool:
    files = [str(file.relative_to(drawn)) for file in drawn.rglob("*") if file.is_file()]
    return len(filecmp.cmpfiles(drawn, there, files, shallow=False)[0]) == len(files)


def _taken(path: Path) -> bool:
    return path.exists() and (path.is_file() or any(path.iterdir()))


def draw_sample(folder: Path | str, frames_per_video: int = 14, seed: int = 0) -> list[Path]:
    """Draw `endovis18`, `endovis17` and `m2cai` under `folder`, and give their paths. Test videos are half as long.

    Nothing is overwritten: a folder that holds this very sample is left as it is, and any other is refused.
    """
    if frames_per_video < 1 or seed < 0:
        raise UsageError("The sample needs at least one frame a video, and a seed that is not negative.")
    folder = Path(folder).expanduser()
    targets = [folder / name for name in SAMPLES]

    def refuse(others: list[Path]) -> None:
        if others:
            raise VqlaError(f"{others[0]} holds other files, which are never overwritten; choose another folder.")

    taken = list(filter(_taken, targets))
    refuse([target for target in taken if not (target / SYNTHETIC_MARKER).is_file()])
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".sample-", dir=folder) as temporary, ThreadPoolExecutor(4) as pool:
        drawn = {target: Path(temporary, target.name) for target in targets}
        jobs = [
            (path, video) for path in drawn.values() for video in SAMPLES[path.name].train + SAMPLES[path.name].test
        ]
        list(pool.map(lambda job: _draw_video(job[0], job[1], frames_per_video, seed), jobs))
        refuse([target for target in taken if not _is_copy(drawn[target], target)])
        for target in targets:
            if target not in taken:
                (drawn[target] / SYNTHETIC_MARKER).write_text(NOTE, encoding="utf-8")
                if target.exists():
                    target.rmdir()
                drawn[target].rename(target)
    return targets
