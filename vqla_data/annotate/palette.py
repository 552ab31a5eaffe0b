"""The names that can be picked: the dataset's own, and those added on the page."""

from vqla_data import limits
from vqla_data.annotate.refusals import Refused
from vqla_data.build.clean import Cleaner
from vqla_data.build.name_check import ARTICLES
from vqla_data.build.readers import get_reader
from vqla_data.questions.names import Names, fold
from vqla_data.questions.templates import match_template
from vqla_data.schema import NAME_KINDS, Finding, Manifest, NameKind, Record, Scene, SceneObject, Vocabulary
from vqla_data.store.annotations import Annotations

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
        self.added = store.names()
        grown = Names(store.without_added_names(manifest.vocabulary))
        for kind, name in self.added:
            grown.resolve(name, kind)
        self.vocabulary = grown.vocabulary
        # A name gets in only by being added, never by a slip in an edit.
        self.names = Names(self.vocabulary.model_copy(update={"closed": list(NAME_KINDS)}))
        self.usual = Names(Vocabulary())
        for vocabulary in (get_reader(reader).vocabulary for reader in USUAL_FROM):
            for kind in NAME_KINDS:
                for name in vocabulary.names(kind):
                    self.usual.resolve(name, kind)
        self._findings: list[Finding] = []
        self._clean = Cleaner(self.names, manifest.options.tools, self._findings.append)

    def clean(self, scene: Scene) -> list[Finding]:
        """Clean the scene in place, as a build would, and say what a build would find."""
        self._findings.clear()
        self._clean(scene)
        return list(self._findings)

    def new_name(self, kind: NameKind, text: str) -> str:
        """The name to add for what someone typed."""
        name = " ".join(text.split())
        if kind in self.vocabulary.closed:
            raise Refused(f"This dataset's {kind}s are a fixed list; extend it with `vqla-data build --vocabulary`.")
        if not fold(name) or len(name) > limits.NAME_CHARACTERS or not name.isprintable() or "|" in name:
            raise Refused(f"A name has 1 to {limits.NAME_CHARACTERS} printable characters, and no '|'.")
        for other in self.names.meanings(name):
            if other == "quadrant" or (other == "action") == (kind == "action"):  # a tool and an action may share one
                raise Refused(f"'{name}' is {ARTICLES[other]} already.")
        return self.usual.find(name, kind) or name

    def needs_action(self, item: SceneObject) -> bool:
        """Only in a dataset that has actions, and of a tool that is asked about."""
        lacks = item.kind == "tool" and not item.action
        return lacks and bool(self.vocabulary.actions) and self._clean.wants(item.name)

    def is_templated(self, question: str) -> bool:
        """Whether the templates may ask this too, and then perhaps with another answer."""
        type, slot = match_template(question, self.vocabulary.questions) or (None, "")
        return type == "organ" or bool(self.names.find(slot, "quadrant" if type == "tool" else "tool"))

    def choices(self) -> dict[NameKind, Choices]:
        def choice(kind: NameKind, name: str) -> Choice:
            return Choice(name=name, added=(kind, name) in self.added, asked=kind != "tool" or self._clean.wants(name))

        return {
            kind: Choices(
                names=[choice(kind, name) for name in self.vocabulary.names(kind)],
                open=kind not in self.vocabulary.closed,
                usual=[name for name in self.usual.vocabulary.names(kind) if not self.names.find(name, kind)],
            )
            for kind in NAME_KINDS
        }
