"""The rows of a comparison: trials averaged over their folds and then over their seeds, with intervals."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from pydantic import Field

from vqla_data.errors import first_few
from vqla_data.schema import FORMAT_VERSION, Record
from vqla_data.scoring.continual import Matrix, backward_transfer_by_task, forgetting_by_task
from vqla_data.scoring.metrics import Scores, average
from vqla_train.report import text
from vqla_train.report.intervals import Clusters, Interval
from vqla_train.report.parts import AVERAGE, BLIND, OVERALL, Part, by_test_set, main_keys, mean, parts, score_name
from vqla_train.report.trial import Trial, stacked

OUTSIDE = "outside predictions"
Differences = dict[str, dict[str, dict[str, Interval]]]
"""By the two halves of a `Part`, then by score."""


class Spread(Record):
    mean: float
    std: float | None = Field(description="The sample standard deviation over seeds; null for one seed.")


Spreads = dict[str, Spread]


class Row(Record):
    """A method with its settings, `blind`, or another program's predictions."""

    method: str
    model: str | None = None
    backbone: str | None = Field(None, description="Null if it reads no backbone's features.")
    samples_stored: int | None = Field(None, description="The training pairs that it keeps.")
    keeps_samples: bool | None = Field(None, description="Null for outside predictions, of which it is not known.")
    told_stage: bool | None = None
    seeds: list[int] = Field(description="Empty for the `blind` that is scored beside every run.")
    seconds: Spread | None = Field(None, description="Spent learning in one run.")
    bytes_stored: Spread | None = None
    final: Spreads = Field(description="The averages over test sets after the last stage.")
    intervals: dict[str, Interval] = Field({}, description="The 95% intervals of the main scores in `final`.")
    forgetting: Spreads
    backward_transfer: Spreads
    backward_transfer_by_stage: Scores = Field(description="In the headline score.")
    stages: dict[str, dict[str, dict[str, Spreads]]] = Field(description="By stage, kind of part, part and score.")
    folds: dict[int, Scores] = Field(description="Each fold's averages after the last stage.")
    difference: Differences = Field({}, description="From `against`, after the last stage, with 95% intervals.")

    def scores(self, stage: str, part: Part) -> Spreads:
        return self.stages.get(stage, {}).get(part[0], {}).get(part[1], {})

    def average_difference(self, key: str) -> Interval | None:
        return self.difference.get(AVERAGE, {}).get(AVERAGE, {}).get(key)


class Comparison(Record):
    """What `comparison.json` holds."""

    format_version: int = FORMAT_VERSION
    title: str
    page: str = Field(description="The name of its HTML file.")
    verdict: str = Field(description="The differences in the headline score whose intervals do not hold 0.")
    against: str
    headline: str = Field(description="The key of the main answer score.")
    stages: list[str]
    methods: dict[str, Row]
    by_skill: bool = Field(False, description="Whether the stages are VQACL's skills.")
    over_videos: bool = Field(False, description="Whether intervals are over whole videos.")
    folds: dict[int, str] = {}
    notes: list[str] = []
    subset: str = Field("", description="Which of the test sets these figures are of, if not of all.")
    other_subsets: list["Comparison"] = []

    def main_keys(self, grounded: bool = True) -> list[str]:
        return main_keys(self.headline, self.methods[BLIND].final, grounded)


def _spread(values: Sequence[float]) -> Spread:
    return Spread(mean=fmean(values), std=stdev(values) if len(values) > 1 else None)


def _spreads(seeds: Iterable[Scores]) -> Spreads:
    values = defaultdict(list)
    for scores in seeds:
        for key, value in scores.items():
            values[key].append(value)
    return {key: _spread(found) for key, found in values.items()}


def _grouped(trials: Sequence[Trial], field: str) -> dict[Any, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[getattr(trial, field)].append(trial)
    return groups


def _mean_over_folds(folds: Sequence[Trial]) -> dict[str, dict[Part, Scores]]:
    """By stage. A part is averaged over the folds that test it, and the test sets then weigh the same."""
    found: dict[str, dict[Part, list[Scores]]] = defaultdict(lambda: defaultdict(list))
    for stage in (stage for trial in folds for stage in trial.stages):
        for part, scores in parts(stage).items():
            found[stage.name][part].append(scores)
    stages = {name: {part: average(scores) for part, scores in own.items()} for name, own in found.items()}
    for own in stages.values():
        own[OVERALL] = average([scores for (kind, _), scores in own.items() if kind == "datasets"])
    return stages


def _setup(label: str, trials: Sequence[Trial]) -> dict[str, Any]:
    """What a row is beside its scores."""
    if not (runs := [trial.results for trial in trials if trial.results]):
        return {"method": BLIND, "keeps_samples": False, "told_stage": False} if label == BLIND else {"method": OUTSIDE}
    return runs[0].model_dump(include={"method", "backbone", "keeps_samples", "told_stage"}) | {
        "model": text.model_name(runs[0]),
        "samples_stored": max(run.samples_stored or 0 for run in runs),
        "seconds": _spread([run.seconds for run in runs]),
        "bytes_stored": _spread([run.bytes_stored for run in runs]),
    }


def _row(label: str, trials: Sequence[Trial], headline: str) -> Row:
    seeds = _grouped(trials, "seed")
    by_part = defaultdict(list)
    for folds in seeds.values():
        for name, own in _mean_over_folds(folds).items():
            for part, scores in own.items():
                by_part[name, *part].append(scores)
    stages: dict[str, dict[str, dict[str, Spreads]]] = defaultdict(lambda: defaultdict(dict))
    for (name, kind, part_name), found in by_part.items():
        stages[name][kind][part_name] = _spreads(found)
    final = stages[trials[0].stages[-1].name][AVERAGE][AVERAGE]

    def by_stage(measure: Callable[[Matrix], list[float]], among: Sequence[Trial], key: str) -> Scores:
        return average([by_test_set(measure, trial.stages, key) for trial in among])

    def over_stages(measure: Callable[[Matrix], list[float]]) -> Spreads:
        means = ({key: mean(by_stage(measure, folds, key)) for key in final} for folds in seeds.values())
        return _spreads({key: value for key, value in own.items() if value is not None} for own in means)

    return Row(
        **_setup(label, trials),
        seeds=[seed for seed in seeds if seed is not None],
        final=final,
        forgetting=over_stages(forgetting_by_task),
        backward_transfer=over_stages(backward_transfer_by_task),
        backward_transfer_by_stage=by_stage(backward_transfer_by_task, trials, headline),
        stages=stages,
        folds={
            fold: average([trial.stages[-1].average for trial in own])
            for fold, own in _grouped(trials, "fold").items()
            if fold
        },
    )


def differences(clusters: Clusters, ours: Sequence[Trial], theirs: Sequence[Trial]) -> Differences:
    """Between two rows' main scores after the last stage: on each test set, and on their average."""
    found: Differences = {"datasets": defaultdict(dict), AVERAGE: {AVERAGE: {}}}
    for key in ours[0].pair_scores:
        scores, against = stacked(ours, key), stacked(theirs, key)
        chosen = {("datasets", test): {test: own} for test, own in scores.items()} | {OVERALL: scores}
        for (kind, name), tests in chosen.items():
            if interval := clusters.interval(tests, against):
                found[kind][name][key] = interval
    return found


def _verdict(trials: Mapping[str, Sequence[Trial]], clusters: Clusters, against: str, key: str) -> str:
    """Only what the intervals bear out: a difference whose interval holds 0 is never named."""
    scores, name = {label: stacked(own, key) for label, own in trials.items()}, score_name(key)

    def gaps(reference: str) -> dict[str, Interval]:
        found = {
            label: clusters.interval(own, scores[reference]) for label, own in scores.items() if label != reference
        }
        ranked = sorted(((label, gap) for label, gap in found.items() if gap), key=lambda item: -item[1].value)
        return dict(ranked)

    if not (from_blind := gaps(BLIND)):
        return "The test sets are too small for intervals." if len(trials) > 1 else ""
    leader = next(iter(from_blind))
    clear = all(gap.sign < 0 for gap in gaps(leader).values())
    if len(from_blind) == 1:
        relation = {1: "clearly above", 0: "not clearly different from", -1: "clearly below"}[from_blind[leader].sign]
        return f"The {name} of {leader} is {relation} that of blind."
    said = [f"{leader} has clearly the best {name}." if clear else f"No row is clearly best in {name}."]
    for reference in dict.fromkeys((BLIND, against)):
        above = first_few([label for label, gap in gaps(reference).items() if gap.sign > 0], 8)
        said.append(f"Clearly above {reference}: {above}." if above else f"No row is clearly above {reference}.")
    return text.sentences(*said)


def summarise_trials(
    trials: Mapping[str, Sequence[Trial]], clusters: Clusters, against: str, headline: str, **fields: Any
) -> Comparison:
    """The comparison of rows, each given by its label and its trials in the order of their folds.

    `blind` and `against` must be among the labels. `fields` are further fields of the comparison.
    """
    rows = {label: _row(label, own, headline) for label, own in trials.items()}
    for label, own in trials.items():
        found = {key: clusters.interval(stacked(own, key)) for key in own[0].pair_scores}
        rows[label].intervals = {key: interval for key, interval in found.items() if interval}
        if label != against:
            rows[label].difference = differences(clusters, own, trials[against])
    longest = max((trial.stages for own in trials.values() for trial in own), key=len)
    return Comparison(
        verdict=_verdict(trials, clusters, against, headline),
        against=against,
        headline=headline,
        stages=[stage.name for stage in longest],
        methods=rows,
        **fields,
    )
