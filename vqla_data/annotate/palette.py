"""The names that can be picked, the dataset's own and those added on the page, and what a build makes of labels."""

from collections.abc import Sequence

from vqla_data import limits
from vqla_data.annotate.refusals import Refused
from vqla_data.build.clean import Cleaner
from vqla_data.build.edited_scenes import scene_with
from vqla_data.build.name_check import ARTICLES
from vqla_data.questions.choice import TypeChoice
from vqla_data.questions.names import Names, fold
from vqla_data.questions.templates import ask, match_template
from vqla_data.questions.types import STANDARD, TYPES, question_type
from vqla_data.readers import get_reader
from vqla_data.schema import NAME_KINDS, Finding, Manifest, QAPair, Record, Scene, Vocabulary
from vqla_data.store.annotations import Annotations
from vqla_data.store.labels import EditedObject, Labels, Proposal

KINDS = (*NAME_KINDS, "phase")
OBJECT_KINDS = ("organ", "tool", "object")
# Offered for kinds that are open, so that a class is spelled alike in every stage of a sequence.
USUAL_FROM = ("endovis18", "endovis17", "m2cai")


class Choice(Record):
    name: str
    added: bool
    asked: bool


class Choices(Record):
    names: list[Choice]
    open: bool
    usual: list[str]


class Palette:
    def __init__(self, manifest: Manifest, store: Annotations) -> None:
        self.added, self._renamed = store.names(), store.renamed()
        grown = Names(store.without_added_names(manifest.vocabulary))
        for kind, name in self.added:
            grown.resolve(name, kind)
        self.vocabulary = grown.vocabulary
        # A name gets in only by being added, never by a slip in an edit.
        self.names = Names(self.vocabulary.model_copy(update={"closed": [*KINDS, *self.vocabulary.tags]}))
        self.usual = Names(Vocabulary())
        for vocabulary in (get_reader(reader).vocabulary for reader in USUAL_FROM):
            for kind in KINDS:
                for name in vocabulary.names(kind):
                    self.usual.resolve(name, kind)
        self._findings: list[Finding] = []
        self._clean = Cleaner(self.names, manifest.options.tools, self._findings.append)
        self.wants = self._clean.wants
        """Whether --tools lets a tool of this name in."""
        asked_by_default = get_reader(manifest.reader).questions
        self._types = TypeChoice(manifest.options.questions, asked_by_default, self.vocabulary.questions)
        self._asked: Sequence[str] = STANDARD

    def is_current(self, store: Annotations) -> bool:
        return (store.names(), store.renamed()) == (self.added, self._renamed)

    def _cleaned(self, scene: Scene) -> list[Finding]:
        self._findings.clear()
        self._clean(scene)
        return list(self._findings)

    def findings(self, labels: Labels, source: Scene) -> list[Finding]:
        """What a build would find in these labels."""
        return self._cleaned(scene_with(labels, source))

    def check(self, labels: Labels, source: Scene) -> None:
        """Refuse labels that a build would reject, and spell and clip the rest, in place, as it would."""
        if max(len(labels.objects), len(labels.questions)) > limits.ANNOTATIONS_PER_FRAME:
            raise Refused(f"A frame holds at most {limits.ANNOTATIONS_PER_FRAME} boxes and as many questions.")
        scene = source.model_copy(update=dict(labels) | {"excluded": []})  # shares the objects that it cleans
        for finding in self._cleaned(scene):
            if finding.severity == "error":
                raise Refused(f"Frame {scene.frame.frame}: {finding.message}")
        labels.tags = scene.tags

    def meet(self, labels: Labels, source: Scene) -> None:
        """Take note of a frame: a dataset asks a type of question once any of its frames supports it."""
        scene = source.model_copy(update={"objects": labels.objects, "tags": labels.tags})
        self._types.apply(scene)
        self._asked = STANDARD if scene.question_types is None else scene.question_types

    def _scene(self, labels: Labels, source: Scene) -> Scene:
        scene = scene_with(labels, source)
        scene.struck, scene.presence = [], None
        self._cleaned(scene)
        self._types.apply(scene)
        return scene

    def pairs(self, labels: Labels, source: Scene) -> list[QAPair]:
        """The pairs that these labels give, struck ones too. Presence questions are drawn from a whole split later."""
        return ask(self._scene(labels, source), self.vocabulary.questions)

    def unasked(self, labels: Labels, source: Scene) -> list[str]:
        """The question types for anatomy, targets and phases that these labels support, but the dataset leaves out."""
        left_out = [name for name in ("anatomy", "target", "phase") if name not in self._asked]
        scene = scene_with(labels, source)
        return [name for name in left_out if any(question_type(name).drafts(scene))]

    def settle_kinds(self, labels: Labels) -> None:
        """A name of unknown kind that was since added as a tool is a tool in every frame."""
        for item in labels.objects:
            if item.kind == "object" and self.names.find(item.name, "tool"):
                item.kind = "tool"

    def todays_name(self, name: str, kind: str) -> str:
        """What a class is called now, if it was renamed."""
        return name if self.names.find(name, kind) else self._renamed.get((kind, name), name)

    def under_new_names(self, proposal: Proposal) -> Proposal:
        if not self._renamed:
            return proposal
        kinds = {"name": proposal.kind, "action": "action", "target": "target"}
        names = {
            field: self.todays_name(old, kind) for field, kind in kinds.items() if (old := getattr(proposal, field))
        }
        return proposal.model_copy(update=names)

    def new_name(self, kind: str, text: str, instead_of: str | None = None) -> str:
        """The name to add for what someone typed. It may be another spelling of the name that it is `instead_of`."""
        name = " ".join(text.split())
        if kind in self.vocabulary.closed:
            raise Refused(f"This dataset's {kind}s are a fixed list; extend it with `vqla-data build --vocabulary`.")
        if not fold(name) or len(name) > limits.NAME_CHARACTERS or not name.isprintable() or "|" in name:
            raise Refused(f"A name has 1 to {limits.NAME_CHARACTERS} printable characters, and no '|'.")
        if instead_of and fold(name) == fold(instead_of):
            return name
        # A tool may share its name with an action, and an organ with a target. What is a mere object may become a tool.
        rivals = {"quadrant", kind, *(OBJECT_KINDS if kind in OBJECT_KINDS else ())} - {
            "object" if kind == "tool" else ""
        }
        for other in sorted(rivals):
            if self.names.find(name, other):
                raise Refused(f"'{name}' is {ARTICLES.get(other, f'a {other}')} already.")
        return self.usual.find(name, kind) or name

    def needs_action(self, item: EditedObject) -> bool:
        """Only in a dataset that has actions, and of a tool that is asked about."""
        lacks = item.kind == "tool" and not (item.action or item.unjudged or item.doubt)
        return lacks and bool(self.vocabulary.actions) and self.wants(item.name)

    def is_templated(self, question: str) -> bool:
        """Whether the templates may ask this too, and then perhaps with another answer."""
        for type in (TYPES[name] for name in TYPES if name in self._asked):
            if match := match_template(question, self.vocabulary.questions, [type.name]):
                kinds = {"{tool}": ["tool", "object"], "{organ}": ["organ"], "{quadrant}": ["quadrant"]}
                if not type.slot or any(self.names.find(match[1], kind) for kind in kinds.get(type.slot, OBJECT_KINDS)):
                    return True
        return False

    def choices(self) -> dict[str, Choices]:
        def choice(kind: str, name: str) -> Choice:
            asked = kind not in ("tool", "object") or self.wants(name)
            return Choice(name=name, added=(kind, name) in self.added, asked=asked)

        def listed(kind: str) -> list[str]:
            return [
                name for name in self.vocabulary.names(kind) if kind != "object" or not self.names.find(name, "tool")
            ]

        return {
            kind: Choices(
                names=[choice(kind, name) for name in listed(kind)],
                open=kind not in self.vocabulary.closed and kind != "object",
                usual=[name for name in self.usual.vocabulary.names(kind) if not self.names.find(name, kind)],
            )
            for kind in KINDS
        }
