"""Several methods' runs, summarised over their seeds."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, stdev

from pydantic import Field

from vqla_data.schema import FORMAT_VERSION, Record
from vqla_train.core.results import StageResult
from vqla_train.report.evidence import Differences, Run
from vqla_train.report.parts import Part, backward_transfer, forgetting, parts


class Spread(Record):
    mean: float
    std: float | None = Field(description="The sample standard deviation over seeds; null for one seed.")


Spreads = dict[str, Spread]


class Entry(Record):
    """One row of a comparison: a method with its settings."""

    method: str
    seeds: list[int] = Field(description="Empty for the blind floor that is scored beside every run.")
    keeps_samples: bool
    told_stage: bool
    seconds: Spread | None
    bytes_stored: Spread | None
    final: Spreads = Field(description="The averages over datasets after the last stage.")
    forgetting: Spreads
    backward_transfer: Spreads
    stages: dict[str, dict[str, dict[str, Spreads]]] = Field(description="By stage, kind of part, part and score.")
    difference: Differences = Field(default={}, description="From `against`, after the last stage, with 95% intervals.")

    def scores(self, stage: str, part: Part) -> Spreads:
        return self.stages.get(stage, {}).get(part[0], {}).get(part[1], {})


class Comparison(Record):
    format_version: int = FORMAT_VERSION
    against: str
    headline: str
    stages: list[str]
    methods: dict[str, Entry]
    notes: list[str] = []


def _spread(values: Sequence[float]) -> Spread:
    return Spread(mean=fmean(values), std=stdev(values) if len(values) > 1 else None)


def _spreads(seeds: Iterable[dict[str, float]]) -> Spreads:
    values = defaultdict(list)
    for scores in seeds:
        for key, value in scores.items():
            values[key].append(value)
    return {key: _spread(found) for key, found in values.items()}


def summarise_runs(runs: Sequence[Run]) -> Entry:
    """The runs of one method, which differ in their seed."""
    seeds, floor = [run.results for run in runs], runs[0].blind
    by_part = defaultdict(list)
    for stage in (stage for results in seeds for stage in results.stages):
        for part, scores in parts(stage).items():
            by_part[stage.name, *part].append(scores)
    stages: dict[str, dict[str, dict[str, Spreads]]] = defaultdict(lambda: defaultdict(dict))
    for (name, kind, part_name), found in by_part.items():
        stages[name][kind][part_name] = _spreads(found)

    def over_stages(measure: Callable[[Sequence[StageResult], str], float | None]) -> Spreads:
        return _spreads(
            {key: value for key in results.final.average if (value := measure(results.stages, key)) is not None}
            for results in seeds
        )

    return Entry(
        method=seeds[0].method,
        seeds=[] if floor else [results.seed for results in seeds],
        keeps_samples=any(results.keeps_samples for results in seeds),
        told_stage=any(results.told_stage for results in seeds),
        seconds=None if floor else _spread([results.seconds for results in seeds]),
        bytes_stored=None if floor else _spread([results.bytes_stored for results in seeds]),
        final=_spreads(results.final.average for results in seeds),
        forgetting=over_stages(forgetting),
        backward_transfer=over_stages(backward_transfer),
        stages=stages,
    )
