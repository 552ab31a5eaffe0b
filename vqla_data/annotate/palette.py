"""The names that can be picked: the dataset's own, and those added on the page."""

from vqla_data import limits
from vqla_data.annotate.refusals import Refused
from vqla_data.build.clean import ARTICLES, Cleaner
from vqla_data.build.readers import get_reader
from vqla_data.questions.names import NAME_KINDS, Names, fold
from vqla_data.questions.templates import match_template
from vqla_data.schema import Finding, Manifest, NameKind, Record, Scene, Vocabulary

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
    def __init__(self, manifest: Manifest, added: list[tuple[NameKind, str]]) -> None:
        self.added, self._tools = added, manifest.options.tools
        grown = Names(manifest.vocabulary)
        for kind, name in added:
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
        self._clean = Cleaner(self.names, self._tools, self._findings.append)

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
        for other in ("quadrant", *(("action",) if kind == "action" else ("organ", "tool"))):
            if known := self.names.find(name, other):  # type: ignore[arg-type]
                raise Refused(f"'{known}' is {ARTICLES[other]} already.")
        return self.usual.find(name, kind) or name

    def is_templated(self, question: str) -> bool:
        """Whether the templates may ask this too, and then perhaps with another answer."""
        type, slot = match_template(question, self.vocabulary.questions) or (None, "")
        return type == "organ" or bool(self.names.find(slot, "quadrant" if type == "tool" else "tool"))

    def choices(self) -> dict[NameKind, Choices]:
        def choice(kind: NameKind, name: str) -> Choice:
            return Choice(name=name, added=(kind, name) in self.added, asked=kind != "tool" or self._clean.wants(name))

        def in_key_order(kind: NameKind) -> list[str]:
            added = [name for of, name in self.added if of == kind and name in self.vocabulary.names(kind)]
            return [name for name in self.vocabulary.names(kind) if name not in added] + added

        return {
            kind: Choices(
                names=[choice(kind, name) for name in in_key_order(kind)],
                open=kind not in self.vocabulary.closed,
                usual=[name for name in self.usual.vocabulary.names(kind) if not self.names.find(name, kind)],
            )
            for kind in NAME_KINDS
        }
