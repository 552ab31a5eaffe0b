"""One dataset as VQACL's two levels of tasks: skills outside, object groups inside."""

import random
import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from vqla_data.datasets import nextqa_setting, vqa_v2_setting
from vqla_data.errors import UsageError, VqlaError
from vqla_data.questions.templates import FREE
from vqla_data.schema import QAPair, Split
from vqla_data.store.workspace import Workspace
from vqla_train.core.stage import PlannedStage, Samples, Stage
from vqla_train.scenarios.sequence import required_test
from vqla_train.scenarios.vqacl_config import GROUPS

Side = Literal["standard", "novel", "seen"]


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
SURGICAL = Benchmark(("tool", "location", "action", "organ", FREE), ("location", "action"), {}, 500, (0.5, 0.3))


def tool_groups(counts: Mapping[str, int], groups: int) -> dict[str, int]:
    """Groups of about as many pairs each: the commonest tool first, each into the group that is smallest so far."""
    sizes, chosen = dict.fromkeys(range(1, groups + 1), 0), {}
    for tool in sorted(counts, key=lambda tool: (-counts[tool], tool)):
        chosen[tool] = min(sizes, key=sizes.__getitem__)
        sizes[chosen[tool]] += counts[tool]
    return chosen


def side_name(skill: str, side: Side) -> str:
    return skill if side == "standard" else f"{skill}-{side}"


class Scenario:
    def __init__(self, name: str, workspace: Workspace, groups: int = GROUPS) -> None:
        test = required_test(name, workspace)
        self.dataset = test.dataset
        self.benchmark = PUBLISHED.get(self.dataset.manifest.reader, SURGICAL)
        self.splits: dict[Split, Samples] = {
            "train": Samples.of(self.dataset, "train"),
            "val": Samples.of(self.dataset, "val"),
            "test": test,
        }
        self.tools: dict[str, int] = {}
        """The group of each tool of a surgical dataset."""
        if self.benchmark is SURGICAL:
            about_tools = (pair for pair in self.splits["train"].pairs if pair.type != "organ")
            counts = Counter(pair.subject for pair in about_tools if pair.subject)
            groups = min(groups, max(len(counts), 1))
            self.tools = tool_groups(counts, groups)
        elif groups != GROUPS:
            raise UsageError(f"'{name}' has its own {GROUPS} object groups; leave the setting `groups` out.")
        self.groups = groups
        self._cells: dict[tuple[Split, str, int], list[QAPair]] = defaultdict(list)
        for samples in self.splits.values():
            for pair in samples.pairs:
                self._cells[pair.split, self._skill(pair), self._group(pair)].append(pair)
        self.skills = [skill for skill in self.benchmark.skills if self._pairs("train", skill)]
        if not self.skills:
            raise VqlaError(f"'{name}' has no training pairs; build it from a source that has its training split.")
        if untested := [skill for skill in self.skills if not self._pairs("test", skill)]:
            raise VqlaError(f"'{name}' has no test pairs of the skill {untested[0]}; build it with some.")
        self.composed = [skill for skill in self.skills[1:] if skill in self.benchmark.composed]

    def _skill(self, pair: QAPair) -> str:
        return FREE if self.benchmark is SURGICAL and pair.type not in SURGICAL.skills else pair.type

    def _group(self, pair: QAPair) -> int:
        """Pairs about no tool that training shows are spread over the groups, frame by frame."""
        own = self.tools.get(pair.subject or "") if self.benchmark is SURGICAL else pair.group
        return own or zlib.crc32(repr(pair.key).encode()) % self.groups + 1

    def _pairs(self, split: Split, skill: str, groups: list[int] | None = None) -> list[QAPair]:
        wanted = range(1, self.groups + 1) if groups is None else groups
        return [pair for group in wanted for pair in self._cells.get((split, skill, group), ())]

    def folds(self) -> list[int]:
        """The groups that the first skill meets and a later one is tested on."""
        folds = [
            group
            for group in range(1, self.groups + 1)
            if self._pairs("train", self.skills[0], [group])
            and any(self._pairs("test", skill, [group]) for skill in self.composed)
        ]
        if self.groups < 2 or not folds:
            raise VqlaError(
                f"'{self.dataset.name}' has no novel composition to test: that needs two object groups, and test pairs "
                f"of one of the skills {', '.join(self.benchmark.composed)} after a first skill."
            )
        return folds

    def _tests(self, skill: str, fold: int | None) -> list[Samples]:
        sides: dict[Side, list[int] | None] = {"standard": None}
        if fold and skill in self.composed:
            sides = {"seen": [group for group in range(1, self.groups + 1) if group != fold], "novel": [fold]}
        found = {side_name(skill, side): self._pairs("test", skill, groups) for side, groups in sides.items()}
        return [self.splits["test"].select(name, pairs) for name, pairs in found.items() if pairs]

    def _stage(self, name: str, cells: list[tuple[str, int]], task: int = 0, group: int = 0) -> Stage:
        def select(split: Split) -> Samples:
            pairs = [pair for skill, group in cells for pair in self._pairs(split, skill, [group])]
            return self.splits[split].select(name, pairs)

        val = select("val")
        return Stage(name, select("train"), val if val.pairs else None, task=task, group=group)

    def plan(self, seed: int, fold: int | None = None, at_once: bool = False) -> list[PlannedStage]:
        """Each skill's groups in a seeded order, then a test on all skills so far.

        The group `fold` is left out of every skill but the first. `at_once` makes it all one stage, for `joint`.
        """
        draw, steps, cells = random.Random(seed), [], []
        tests: list[Samples] = []
        for task, skill in enumerate(self.skills):
            order = draw.sample(range(1, self.groups + 1), self.groups)
            taught = [g for g in order if (task == 0 or g != fold) and self._pairs("train", skill, [g])]
            if not taught:
                raise VqlaError(f"Without group {fold}, the skill {skill} has no training pairs; choose another fold.")
            tests = [*tests, *self._tests(skill, fold)]
            cells += [(skill, group) for group in taught]
            stages = [self._stage(f"{skill}, group {g}", [(skill, g)], task, g) for g in taught]
            steps += [*(PlannedStage(stage, []) for stage in stages[:-1]), PlannedStage(stages[-1], tests, skill)]
        return [PlannedStage(self._stage("all skills", cells), tests)] if at_once else steps
