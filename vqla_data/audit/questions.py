"""How uneven each type of question is, and how much of it needs no image."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from vqla_data.audit.records import DatasetSummary, QuestionType
from vqla_data.schema import SPLITS, Finding, QAPair, Rule, Split
from vqla_data.scoring.blind import Blind
from vqla_data.scoring.metrics import mark, summarise
from vqla_data.store.dataset import Dataset

IMBALANCED = Rule("class-imbalance", "info", "Read balanced_accuracy and f1 beside accuracy, which hides rare answers.")
GUESSABLE = Rule("blind-answers", "info", "Accuracy on these says little about a model; compare it with `blind`.")
IMBALANCE = 10
GUESSABLE_ACCURACY = 90


def _count_labels(dataset: Dataset) -> tuple[dict[str, dict[str, int]], int]:
    """The scenes' labels by kind, whether or not they are asked about, and how many objects have no box."""
    labels, without_box = defaultdict[str, Counter[str]](Counter), 0
    for scene in dataset.scenes():
        for item in scene.objects:
            labels[item.kind][item.name] += 1
            without_box += item.box is None
            for interaction in item.interactions:
                labels["action"].update(filter(None, [interaction.action]))
                labels["target"].update(filter(None, [interaction.target]))
        for tag, value in scene.tags.items():
            labels[tag][value] += 1
    return {kind: dict(counts.most_common()) for kind, counts in labels.items() if counts}, without_box


def summarise_dataset(dataset: Dataset, blind: Blind) -> DatasetSummary:
    """Count a stage's answers, teach it to `blind`, and score that on its test set."""
    manifest, frames = dataset.manifest, dataset.frames()
    counted: Split = "unassigned" if "train" not in manifest.splits and "unassigned" in manifest.splits else "train"
    answers: dict[str, Counter[str]] = defaultdict(Counter)
    test: list[QAPair] = []

    def training_pairs() -> Iterator[QAPair]:
        """One pass over the file, which also counts and sets the test pairs aside."""
        for pair in dataset.pairs():
            if pair.split == counted:
                answers[pair.type][pair.answer] += 1
            if pair.split == "train":
                yield pair
            elif pair.split == "test":
                test.append(pair)

    blind.learn(training_pairs(), frames)
    marks = defaultdict(list)
    for marked in mark(test, blind.predict(test, frames), frames):
        marks[marked.pair.type].append(marked)
    types = {
        type: QuestionType(
            answers=dict(answers[type].most_common()),
            imbalance=max(answers[type].values()) / min(answers[type].values()) if answers[type] else None,
            test_pairs=len(marks[type]),
            blind=summarise(marks[type]),
        )
        for type in sorted(answers.keys() | marks.keys())
    }
    videos = Counter(manifest.videos.values())
    labels, without_box = _count_labels(dataset)
    return DatasetSummary(
        splits=manifest.splits,
        videos={split: videos[split] for split in SPLITS if split in videos},
        counted=counted,
        types=types,
        labels=labels,
        objects_without_box=without_box,
    )


def question_findings(name: str, summary: DatasetSummary) -> Iterator[Finding]:
    """Notes on the question types that are very uneven, or that `blind` can answer."""
    for type, found in summary.types.items():
        if (found.imbalance or 0) >= IMBALANCE:
            (first, most), *_, (last, least) = found.answers.items()
            yield IMBALANCED(f"{name}, {type} questions: '{first}' has {most:,} pairs and '{last}' {least:,}")
        if (accuracy := found.blind.get("accuracy", 0)) >= GUESSABLE_ACCURACY:
            yield GUESSABLE(f"{name}, {type} questions: {accuracy:.1f}% are answered without the image")
