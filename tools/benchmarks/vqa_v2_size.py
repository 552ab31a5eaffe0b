"""Build and iterate a generated dataset of VQA v2's size, each in a fresh process whose peak memory is measured.

python -m tools.benchmarks.vqa_v2_size [QUESTIONS]
"""

import json
import random
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from vqla_data import build_dataset, open_dataset
from vqla_data.datasets.vqa_v2_setting import CATEGORIES, SKILL_OF

FULL_SIZE = 540_000
QUESTIONS_AN_IMAGE = 5.4
DISTINCT_ANSWERS = 30_000


def generate(folder: Path, count: int) -> None:
    """Official files in which an image's questions are scattered, so that no reader can rely on their order."""
    draw, types, names = random.Random(0), list(SKILL_OF), [name for name, _ in CATEGORIES.values()]
    images = round(count / QUESTIONS_AN_IMAGE)
    for subset, ids, pictures in (
        ("train2014", range(count * 9 // 10), range(images * 9 // 10)),
        ("val2014", range(count * 9 // 10, count), range(images * 9 // 10, images)),
    ):
        with (
            (folder / f"v2_OpenEnded_mscoco_{subset}_questions.json").open("w", encoding="utf-8") as questions,
            (folder / f"v2_mscoco_{subset}_annotations.json").open("w", encoding="utf-8") as annotations,
        ):
            questions.write('{"questions": [')
            annotations.write('{"annotations": [')
            for id in ids:
                type, keys = draw.choice(types), {"question_id": id, "image_id": draw.choice(pictures)}
                options = [f"answer {int(DISTINCT_ANSWERS ** draw.random())}" for _ in range(3)]
                answers = [
                    {"answer": answer, "answer_confidence": "yes", "answer_id": number}
                    for number, answer in enumerate(draw.choices(options, (7, 2, 1), k=10), 1)
                ]
                comma = "" if id == ids[0] else ", "
                questions.write(comma + json.dumps(keys | {"question": f"{type} {draw.choice(names)} number {id}?"}))
                annotations.write(comma + json.dumps(keys | {"question_type": type, "answers": answers}))
            questions.write("]}")
            annotations.write("]}")


def _build(root: Path) -> int:
    manifest = build_dataset("vqa-v2", root / "raw", workspace=root / "workspace").manifest
    return sum(counts.pairs for counts in manifest.splits.values())


def _iterate(root: Path) -> int:
    return sum(1 for _ in open_dataset("vqa-v2", root / "workspace").pairs())


def _peak_mb() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def _measured(job: Callable[[Path], int], root: Path) -> dict[str, Any]:
    wall, cpu = time.perf_counter(), time.process_time()
    pairs = job(root)
    return {
        "pairs": pairs,
        "ours_s": time.perf_counter() - wall,
        "cpu_s": time.process_time() - cpu,
        "peak_mb": _peak_mb(),
    }


def run(count: int = FULL_SIZE) -> dict[str, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "raw").mkdir()
        generate(root / "raw", count)
        found, size = {}, sum(file.stat().st_size for file in (root / "raw").iterdir()) / 1e6
        for case, job in (("vqa_v2_build", _build), ("vqa_v2_iterate", _iterate)):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                found[case] = process.submit(_measured, job, root).result() | {"source_mb": size}
    return found


if __name__ == "__main__":
    print(json.dumps(run(*map(int, sys.argv[1:])), indent=2))
