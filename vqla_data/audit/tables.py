"""An audit's tables, for the terminal and the page alike."""

from collections import Counter

from vqla_data.audit.records import UNCHECKED, Audit, StageGroups
from vqla_data.errors import first_few
from vqla_data.pages.table import ABSENT, GROUP_NAMES, Cell, Column, Table, number
from vqla_data.questions.names import fold
from vqla_data.schema import SplitCounts

MOST_CLASSES = 40


def verdict(audit: Audit) -> str:
    """Whether anything leaks, and what was looked at."""
    pictures = f"{audit.pictures_compared:,} pictures compared" if audit.pictures_compared else "no pictures compared"
    if audit.errors:
        return f"Test data leaks into training ({pictures}); scores on it would be too high."
    if not any("test" in summary.splits for summary in audit.datasets.values()):
        return "There is no test set yet, so leakage was not checked."
    if not audit.pictures_compared or any(finding.code == UNCHECKED.code for finding in audit.findings):
        return f"No test video is in any training set, but copies may be among the frames not seen ({pictures})."
    return f"No test video or picture is in any training set ({pictures})."


def size_table(audit: Audit) -> Table:
    names = [Column("dataset", text=True), Column("split", text=True)]
    table = Table("Sizes", names + [Column(name) for name in ("videos", "frames", "pairs", "classes")])
    for name, summary in audit.datasets.items():
        for place, (split, counts) in enumerate(summary.splits.items()):
            sizes = summary.videos.get(split, 0), counts.frames, counts.pairs, len(counts.classes)
            table.add("" if place else name, split, *(f"{size:,}" for size in sizes))
    return table


def label_table(audit: Audit) -> Table:
    """What the scenes say, also where no question asks it."""
    names = [Column("dataset", text=True), Column("kind", text=True), Column("labels"), Column("classes")]
    table = Table("Labels", [*names, Column("commonest", text=True)])
    for name, summary in audit.datasets.items():
        for place, (kind, counts) in enumerate(summary.labels.items()):
            table.add("" if place else name, kind, f"{sum(counts.values()):,}", f"{len(counts):,}", first_few(counts))
    boxless = {name: summary.objects_without_box for name, summary in audit.datasets.items()}
    table.note = " ".join(f"{count:,} objects of {name} have no box." for name, count in boxless.items() if count)
    return table


def _by_class(counts: dict[str, int], last: StageGroups) -> dict[str, int]:
    """A stage's counts under the spelling that each class has in the whole sequence."""
    known = {*last.old_only, *last.overlapping, *last.new}
    spelling = {fold(name): name for name in sorted(known)}
    return {name if name in known else spelling.get(fold(name), name): count for name, count in counts.items()}


def class_table(audit: Audit, by_subject: bool = False) -> Table:
    """Pairs by class and stage. Classes come in the order in which they first appear."""

    stages = audit.subject_stages if by_subject else audit.stages

    def labels(counts: SplitCounts | None) -> dict[str, int]:
        return _by_class(counts.subjects if by_subject else counts.classes, stages[-1]) if counts else {}

    train = [labels(summary.training) for summary in audit.datasets.values()]
    test = [labels(summary.splits.get("test")) for summary in audit.datasets.values()]
    totals: Counter[str] = Counter()
    for counts in train + test:
        totals.update(counts)
    shown = [name for name, _ in totals.most_common(MOST_CLASSES)]
    shown.sort(key=lambda name: [name not in counts for counts in train])
    groups = [{name: group for group in GROUP_NAMES for name in getattr(stage, group)} for stage in stages]
    kind = "subject" if by_subject else "answer"
    table = Table(f"Pairs by {kind}: training (test)", [Column(kind, text=True), *map(Column, audit.datasets)])
    for name in shown:
        cells = [
            Cell(
                number(trained.get(name), 0),
                f"({tested[name]:,})" if name in tested else "",
                tag=group.get(name, ""),
            )
            for trained, tested, group in zip(train, test, groups, strict=True)
        ]
        table.add(name, *cells)
    notes = [f"The {len(shown)} commonest of {len(totals):,} are shown."] if len(totals) > len(shown) else []
    if unassigned := [name for name, summary in audit.datasets.items() if summary.counted == "unassigned"]:
        notes.append(f"Without a split, all pairs of {first_few(unassigned)} are counted as training.")
    table.note = " ".join(notes)
    return table


def group_table(stages: list[StageGroups], kind: str) -> Table:
    columns = [Column("stage", text=True), Column("group", text=True), Column("count"), Column(f"{kind}s", text=True)]
    table = Table(f"Class groups by {kind}", columns)
    for stage in stages:
        for place, (group, title) in enumerate(GROUP_NAMES.items()):
            names = getattr(stage, group)
            table.add(
                "" if place else stage.name, Cell(title, tag=group), f"{len(names):,}", first_few(names, 30) or ABSENT
            )
    return table


def overlap_table(audit: Audit) -> Table:
    classes = {name: set(_by_class(s.training.classes, audit.stages[-1])) for name, s in audit.datasets.items()}
    table = Table(
        "Answers that two stages share",
        [Column("", text=True), *map(Column, classes)],
        note="The darker, the greater their share of all the answers of the two.",
        upright=len(classes) > 5,
    )
    for name, own in classes.items():
        shares = ((len(own & other), len(own | other)) for other in classes.values())
        table.add(name, *(Cell(f"{shared:,}", shade=shared / max(either, 1)) for shared, either in shares))
    return table


def question_table(audit: Audit) -> Table:
    columns = [Column(name, text=True) for name in ("dataset", "type")]
    columns += [Column(name, "training") for name in ("pairs", "answers", "top %", "imbalance")]
    columns += [Column("pairs", "test"), Column("accuracy", "blind"), Column("mIoU", "blind")]
    note = (
        "top %: the commonest answer's share. imbalance: its pairs over the rarest's. blind: each question's commonest "
        "answer and median box in training so far, with no image."
    )
    table = Table("Question types", columns, note=note)
    for name, summary in audit.datasets.items():
        for place, (type, found) in enumerate(summary.types.items()):
            counts = list(found.answers.values())
            table.add(
                "" if place else name,
                type,
                f"{sum(counts):,}",
                f"{len(counts):,}",
                number(100 * counts[0] / sum(counts) if counts else None),
                number(found.imbalance),
                f"{found.test_pairs:,}",
                *(
                    Cell(number(found.blind.get(key)), shade=found.blind.get(key, 0) / 100)
                    for key in ("accuracy", "miou")
                ),
            )
    return table
