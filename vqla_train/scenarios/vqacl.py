"""One dataset as VQACL's two levels of tasks: skills outside, object groups inside."""

import random
import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from vqla_data.datasets import nextqa_setting, vqa_v2_setting
from vqla_data.datasets.named_objects import SUBSTITUTE
from vqla_data.errors import UsageError, VqlaError, first_few
from vqla_data.features.recipe import IMPORTED
from vqla_data.questions.types import FREE, TYPES
from vqla_data.schema import QAPair, Record, Split
from vqla_data.scoring import wups
from vqla_data.store.dataset import Dataset
from vqla_train.core.stage import PlannedStage, Samples, Stage
from vqla_train.engine.config import RunConfig
from vqla_train.methods import get_method
from vqla_train.scenarios.base import Scenario
from vqla_train.scenarios.sequence import required_test

GROUPS = 5
LEARN_WHOLE_SCENES = ("analytic", "hybrid")
REHEARSING = ("er", "der", "vs", "vqacl")


class VqaclSettings(Record):
    """What `--set` takes for the scenario itself."""

    composition: Literal["standard", "novel"] | None = Field(
        None, description="novel keeps one object group from every skill but the first, and tests on it."
    )
    fold: int | None = Field(None, ge=1, description="The group that is kept back. Default: each in turn.")
    groups: int = Field(GROUPS, ge=1, description="How many groups the tools of a surgical dataset are put in.")


@dataclass(frozen=True)
class Benchmark:
    skills: tuple[str, ...]
    composed: tuple[str, ...]
    """The skills whose novel compositions are tested."""
    defaults: Mapping[str, Any]
    """Settings for every method."""
    memory: int
    prototypes: tuple[float, float]
    """The method's α and β."""


def _generating(question_tokens: int, answer_tokens: int) -> dict[str, Any]:
    return {"architecture": "vl-t5", "question_tokens": question_tokens, "answer_tokens": answer_tokens}


PUBLISHED = {
    "vqa-v2": Benchmark(vqa_v2_setting.SKILLS, vqa_v2_setting.COMPOSED_SKILLS, _generating(20, 10), 5000, (0.5, 0.3)),
    "nextqa": Benchmark(nextqa_setting.SKILLS, nextqa_setting.COMPOSED_SKILLS, _generating(23, 6), 500, (0.3, 0.5)),
}
# Naming comes first, because the first skill is the one that meets every tool.
SURGICAL = Benchmark(
    ("tool", "object", "location", "action", "target"), ("location", "action", "target"), {}, 500, (0.5, 0.3)
)
NOT_ABOUT_TOOLS = ("organ", "anatomy", "presence")  # presence is asked of organs too


def tool_groups(counts: Mapping[str, int], groups: int) -> dict[str, int]:
    """Groups of about as many pairs each: the commonest tool first, each into the group that is smallest so far."""
    sizes, chosen = dict.fromkeys(range(1, groups + 1), 0), {}
    for tool in sorted(counts, key=lambda tool: (-counts[tool], tool)):
        chosen[tool] = min(sizes, key=sizes.__getitem__)
        sizes[chosen[tool]] += counts[tool]
    return chosen


@dataclass
class Vqacl(Scenario):
    """The skills of the one dataset in `names` are the stages that are scored, and each is taught group by group."""

    settings: VqaclSettings = field(default_factory=VqaclSettings)

    def __post_init__(self) -> None:
        if len(self.names) != 1:
            raise UsageError("--scenario vqacl takes one dataset, whose skills are the stages; name it.")
        if self.settings.fold and self.settings.composition == "standard":
            raise UsageError("Only composition=novel has folds; leave out `fold` or `composition`.")
        if self.benchmark is not SURGICAL and self.settings.groups != GROUPS:
            raise UsageError(f"'{self.dataset.name}' has its own {GROUPS} object groups; leave `groups` out.")

    @cached_property
    def _splits(self) -> dict[Split, Samples]:
        test = required_test(self.names[0], self.workspace)
        return {"train": Samples.of(test.dataset, "train"), "val": Samples.of(test.dataset, "val"), "test": test}

    @property
    def dataset(self) -> Dataset:
        return self._splits["test"].dataset

    @cached_property
    def benchmark(self) -> Benchmark:
        return PUBLISHED.get(self.dataset.manifest.reader, SURGICAL)

    @cached_property
    def tools(self) -> dict[str, int]:
        """The group of each tool of a surgical dataset."""
        pairs = self._splits["train"].pairs if self.benchmark is SURGICAL else []
        counts = Counter(pair.subject for pair in pairs if pair.subject and pair.type not in NOT_ABOUT_TOOLS)
        return tool_groups(counts, self.settings.groups)

    @cached_property
    def groups(self) -> list[int]:
        return list(range(1, 1 + (max(self.tools.values(), default=1) if self.benchmark is SURGICAL else GROUPS)))

    @cached_property
    def _cells(self) -> dict[tuple[Split, str, int], list[QAPair]]:
        """Pairs about no tool that training shows are spread over the groups, frame by frame."""
        cells, surgical, known = defaultdict(list), self.benchmark is SURGICAL, set(self._possible_skills())
        for pair in (pair for samples in self._splits.values() for pair in samples.pairs):
            own = self.tools.get(pair.subject or "") if surgical else pair.group
            group = own or zlib.crc32(repr(pair.key).encode()) % len(self.groups) + 1
            cells[pair.split, FREE if surgical and pair.type not in known else pair.type, group].append(pair)
        return cells

    def _possible_skills(self) -> list[str]:
        """In their order. A surgical dataset's end with any other question type, its own tags, and free questions."""
        more = [*TYPES, *self.dataset.manifest.vocabulary.tags, FREE] if self.benchmark is SURGICAL else []
        return list(dict.fromkeys([*self.benchmark.skills, *more]))

    @cached_property
    def skills(self) -> list[str]:
        name, skills = self.dataset.name, [skill for skill in self._possible_skills() if self._pairs("train", skill)]
        if not skills:
            raise VqlaError(f"'{name}' has no training pairs; build it from a source that has its training split.")
        if untested := [skill for skill in skills if not self._pairs("test", skill)]:
            raise VqlaError(f"'{name}' has no test pairs of the skill {untested[0]}; build it with some.")
        return skills

    @cached_property
    def _composed(self) -> list[str]:
        return [skill for skill in self.skills[1:] if skill in self.benchmark.composed]

    @property
    def novel(self) -> bool:
        return self.settings.composition == "novel" or self.settings.fold is not None

    def _pairs(self, split: Split, skill: str, groups: list[int] | None = None) -> list[QAPair]:
        return [pair for group in groups or self.groups for pair in self._cells.get((split, skill, group), ())]

    def folds(self) -> dict[int | None, str]:
        """For novel compositions, the groups that the first skill meets and a later one is tested on."""
        if not self.novel:
            return super().folds()
        name, wanted = self.dataset.name, self.settings.fold
        folds = [
            group
            for group in self.groups
            if self._pairs("train", self.skills[0], [group])
            and any(self._pairs("test", skill, [group]) for skill in self._composed)
        ]
        if len(self.groups) < 2 or not folds:
            raise VqlaError(
                f"'{name}' has no novel composition to test: that needs two object groups, and test pairs of one of "
                f"the skills {', '.join(self.benchmark.composed)} after a first skill."
            )
        if wanted and wanted not in folds:
            raise UsageError(f"'{name}' has no fold {wanted}; its folds are {first_few(folds)}.")
        tools = {fold: [tool for tool, group in self.tools.items() if group == fold] for fold in folds}
        return {fold: ", ".join(tools[fold]) or f"group {fold}" for fold in folds if wanted in (None, fold)}

    def subsets(self) -> dict[str, dict[str, str]]:
        sides = ("novel", "seen") if self.novel else ()
        return {f"{side} compositions": {f"{skill}-{side}": skill for skill in self._composed} for side in sides}

    def _tests(self, skill: str, fold: int | None) -> list[Samples]:
        sides = {skill: self.groups}
        if fold and skill in self._composed:
            sides = {f"{skill}-seen": [group for group in self.groups if group != fold], f"{skill}-novel": [fold]}
        found = {name: self._pairs("test", skill, groups) for name, groups in sides.items()}
        return [self._splits["test"].select(name, pairs) for name, pairs in found.items() if pairs]

    def _stage(self, name: str, cells: list[tuple[str, int]], task: int = 0, group: int = 0) -> Stage:
        def select(split: Split) -> Samples:
            pairs = [pair for skill, group in cells for pair in self._pairs(split, skill, [group])]
            return self._splits[split].select(name, pairs)

        val = select("val")
        return Stage(name, select("train"), val if val.pairs else None, task=task, group=group, groups=len(self.groups))

    def plan(self, seed: int = 0, fold: int | None = None, at_once: bool = False) -> list[PlannedStage]:
        """Each skill's groups in a seeded order, then a test on all skills so far.

        The group `fold` is left out of every skill but the first. `at_once` makes it all one stage.
        """
        draw, steps, cells = random.Random(seed), [], []
        tests: list[Samples] = []
        for task, skill in enumerate(self.skills):
            order = draw.sample(self.groups, len(self.groups))
            taught = [g for g in order if (task == 0 or g != fold) and self._pairs("train", skill, [g])]
            if not taught:
                raise VqlaError(f"Without group {fold}, the skill {skill} has no training pairs; choose another fold.")
            tests = [*tests, *self._tests(skill, fold)]
            cells += [(skill, group) for group in taught]
            stages = [self._stage(f"{skill}, group {g}", [(skill, g)], task, g) for g in taught]
            steps += [*(PlannedStage(stage, []) for stage in stages[:-1]), PlannedStage(stages[-1], tests, skill)]
        return [PlannedStage(self._stage("all skills", cells), tests, self.skills[-1])] if at_once else steps

    def defaults(self, method: str) -> dict[str, Any]:
        """The dataset's published settings."""
        memory = {"memory": self.benchmark.memory} if method in REHEARSING else {}
        rates = dict(zip(("alpha", "beta"), self.benchmark.prototypes, strict=True)) if method == "vqacl" else {}
        return {**self.benchmark.defaults, **memory, **rates}

    def check(self, config: RunConfig) -> None:
        learner, manifest = get_method(config.method)(config), self.dataset.manifest
        if config.method in LEARN_WHOLE_SCENES:
            raise UsageError(
                f"{config.method} learns from all of a frame's labels, so it would see the skills and groups that the "
                "scenario keeps back; choose a method that learns from questions, such as vqacl."
            )
        if learner.told_stage:
            raise UsageError(
                f"VQACL gives no task label at test time, which {config.method} needs with these settings."
            )
        if manifest.metric == "wups":
            wups.language()
        if learner.recipe and learner.recipe != IMPORTED and manifest.missing_frames:
            raise VqlaError(
                f"'{manifest.name}' lacks {manifest.missing_frames:,} images or videos. "
                f"{self.dataset.missing_frames_remedy()} Or use imported features with --set backbone=imported, or "
                "learn from the questions alone with --set backbone=none."
            )

    def notes(self) -> list[str]:
        notes = {
            "Each score is the mean over the folds, each of which keeps one object group back.": len(self.folds()) > 1,
            "The object groups are a substitute, taken from the objects that the questions name.": any(
                finding.code == SUBSTITUTE.code for finding in self.dataset.findings()
            ),
        }
        return [note for note, applies in notes.items() if applies]
