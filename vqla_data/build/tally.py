"""Counts over a whole dataset, and the findings that only they show."""

from collections import Counter, defaultdict

from vqla_data.errors import first_few
from vqla_data.questions.templates import question_key
from vqla_data.questions.types import FREE
from vqla_data.schema import SPLITS, Finding, Manifest, QAPair, Rule, Scene, Split, SplitCounts

MISSING = Rule("image-missing", "warning", "Put the frames there, or give their folder with --images, and build again.")
SEVERAL = Rule("several-answers", "info", "Scoring accepts any of a question's answers; nothing needs doing.")
UNSEEN = Rule("test-class-unseen", "warning", "Train on a video that has them, or expect these pairs to be missed.")
FREE_TEXT = Rule("question-free", "info", "If one is a template's question in other words, say so with --vocabulary.")
NO_PAIRS = Rule("questions-unsupported", "warning", "docs/questions.md says which labels each type of question needs.")
UNASKED = Rule("labels-unasked", "info", "Name their types in --questions, or give --questions all.")
RULES = (MISSING, SEVERAL, UNSEEN, FREE_TEXT, NO_PAIRS, UNASKED)


class Tally:
    """Counts scenes and their pairs as they are written."""

    def __init__(self) -> None:
        self.frames: Counter[Split] = Counter()
        self.classes: dict[Split, Counter[str]] = defaultdict(Counter)
        self.subjects: dict[Split, Counter[str]] = defaultdict(Counter)
        self.types: dict[Split, Counter[str]] = defaultdict(Counter)
        self.origins: Counter[str] = Counter()
        self.objects: set[str] = set()
        self.tags: set[str] = set()
        self.askable: set[str] = set()
        self.missing = self.unlabelled = self.excluded = self.several = 0
        self.free: Counter[str] = Counter()
        self.first_missing: Scene | None = None

    def add(self, scene: Scene, pairs: list[QAPair]) -> None:
        self.frames[scene.split] += scene.labelled
        self.unlabelled += not scene.labelled
        self.excluded += len(scene.excluded)
        if scene.frame.path is None:
            self.missing += 1
            self.first_missing = self.first_missing or scene
        self.tags.update(scene.tags)
        subjects = {pair.subject for pair in pairs}
        for item in scene.objects:
            if item.target:
                self.askable.add("target")
            if item.kind == "organ" and item.box and not item.doubt and item.name not in subjects:
                self.askable.add("anatomy")
            self.origins[item.origin] += 1
            if not item.doubt:
                self.objects.add(item.name)
        if scene.templated or not scene.objects:
            for question in scene.questions:
                self.origins[question.origin] += 1
        answers = defaultdict(set)
        for pair in pairs:
            self.classes[pair.split][pair.answer] += 1
            self.types[pair.split][pair.type] += 1
            if pair.subject:
                self.subjects[pair.split][pair.subject] += 1
            if pair.type == FREE and pair.origin == "imported":
                self.free[pair.question] += 1
            answers[question_key(pair.question)].add((pair.answer, pair.box))
        self.several += sum(len(found) > 1 for found in answers.values())

    def write_into(self, manifest: Manifest) -> None:
        manifest.splits = {
            split: SplitCounts(
                frames=self.frames[split],
                pairs=self.types[split].total(),
                classes=dict(self.classes[split].most_common()),
                subjects=dict(self.subjects[split].most_common()),
                types=dict(self.types[split].most_common()),
            )
            for split in SPLITS
            if split in self.frames
        }
        manifest.origins = dict(self.origins)
        manifest.missing_frames, manifest.unlabelled_frames = self.missing, self.unlabelled

    def findings(self, manifest: Manifest, named_types: list[str]) -> list[Finding]:
        """`named_types` are those that --questions names."""
        found, asked = [], {type for types in self.types.values() for type in types}
        if lacking := [type for type in named_types if type not in asked]:
            found.append(NO_PAIRS(f"the labels give no question of the type {first_few(lacking, 10)}"))
        if not manifest.options.questions and (unasked := sorted((self.askable | self.tags) - asked)):
            found.append(UNASKED(f"these labels are kept, but nothing is asked about them: {first_few(unasked, 10)}"))
        if self.first_missing:
            message = f"{self.missing:,} frames have no image under {manifest.image_root}; this is the first"
            found.append(MISSING(message, self.first_missing.file))
        if self.free:
            example = next(iter(self.free))[:80]
            found.append(FREE_TEXT(f"{self.free.total():,} pairs follow no template, such as '{example}'"))
        if self.several:
            found.append(SEVERAL(f"questions with several right answers or boxes: {self.several:,}"))
        # Under the other metrics answers are generated as text, so they are no classes.
        classified = self.types["train"] and manifest.metric == "accuracy"
        if classified and (unseen := sorted(self.classes["test"].keys() - self.classes["train"].keys())):
            found.append(UNSEEN(f"test answers that training never shows: {first_few(unseen, 10)}"))
        return found
