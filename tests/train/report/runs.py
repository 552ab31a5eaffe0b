"""Finished runs of a made-up learner, whose scores a test chooses."""

from vqla_data.schema import Prediction
from vqla_data.scoring.groups import class_groups
from vqla_data.scoring.metrics import mark
from vqla_data.store.records import write_lines
from vqla_train.core.results import RESULTS, Results, StageResult, Summary, predictions_file
from vqla_train.runs.evaluation import break_down


def _marks(dataset, percent):
    """The first `percent` of the test pairs get the right answer and box, the others a wrong answer and no box."""
    pairs = list(dataset.pairs("test"))
    right = round(percent * len(pairs) / 100)
    guesses = [Prediction(id=pair.id, answer=pair.answer, box=pair.box) for pair in pairs[:right]]
    guesses += [Prediction(id=pair.id, answer="wrong") for pair in pairs[right:]]
    return mark(pairs, guesses, dataset.frames())


def write_run(folder, datasets, matrix, blind=10, **fields):
    """`matrix[i][j]` is the accuracy on dataset j after stage i. With fewer rows, the first stages are not its own."""
    stages = []
    for row in matrix:
        so_far = datasets[: len(row)]
        counts = [dataset.manifest.splits["train"] for dataset in so_far]
        groups = class_groups([c.classes for c in counts]), class_groups([c.subjects for c in counts])
        marks, floor = (
            {dataset.name: _marks(dataset, percent) for dataset, percent in zip(so_far, scores, strict=True)}
            for scores in (row, [blind] * len(row))
        )
        stages.append(
            StageResult(
                **dict(break_down(marks, *groups)),
                name=so_far[-1].name,
                blind=break_down(floor, *groups),
                classes=groups[0]._asdict(),
                subjects=groups[1]._asdict(),
                seconds=1,
                losses=[2.0, 1.0],
            )
        )
    for is_blind, side in enumerate((marks, floor)):
        for test, found in side.items():
            (path := predictions_file(folder, test, blind=is_blind)).parent.mkdir(parents=True, exist_ok=True)
            write_lines(path, (marked.prediction for marked in found))
    defaults = {"method": "made-up", "seed": 0, "keeps_samples": False, "told_stage": False, "bytes_stored": 2_500_000}
    defaults |= {"model": "made-up", "backbone": "resnet18"}
    results = Results(
        **defaults | fields,
        preset="small",
        device="cpu",
        headline="accuracy",
        sources={dataset.name: dataset.name for dataset in datasets},
        seconds=len(stages),
        final=Summary(average=stages[-1].average, datasets=stages[-1].datasets),
        blind=Summary(average=stages[-1].blind.average, datasets=stages[-1].blind.datasets),
        stages=stages,
    )
    (folder / RESULTS).write_text(results.model_dump_json(), encoding="utf-8")
    return folder
