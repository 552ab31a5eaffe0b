"""Where things are kept."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from vqla_data.errors import UsageError, VqlaError, first_few
from vqla_data.progress import say
from vqla_data.store.atomic import locked, recover_folder, write_text

PAPER_SEQUENCE = ("endovis18", "endovis17", "m2cai")


def checked_name(name: str) -> str:
    """A dataset's or run's name, which must be a plain folder name on every system."""
    if not re.fullmatch(r"\w(?:[\w .+-]{0,118}\w)?", name):
        raise UsageError(f"'{name}' cannot be a name: use letters and digits, with spaces and . _ + - between them.")
    return name


class Workspace:
    """The folder given, else `VQLA_WORKSPACE`, else `./vqla-workspace`."""

    def __init__(self, root: "WorkspaceLike" = None) -> None:
        folder = root.root if isinstance(root, Workspace) else root
        self.root: Path = Path(folder or os.environ.get("VQLA_WORKSPACE") or "vqla-workspace").expanduser().resolve()

    def raw(self, name: str) -> Path:
        return self.root / "raw" / checked_name(name)

    def dataset(self, name: str) -> Path:
        return self.root / "datasets" / checked_name(name)

    def annotations(self, name: str) -> Path:
        return self.root / "annotations" / f"{checked_name(name)}.sqlite"

    def annotation_files(self, name: str) -> list[Path]:
        """Those that exist of the annotations, their journal and their rescue copies."""
        path = self.annotations(name)
        return sorted([*path.parent.glob(f"{name}@*.sqlite"), *filter(Path.exists, [path, Path(f"{path}-journal")])])

    def frames(self, name: str) -> Path:
        """Frames that were sampled from video files."""
        return self.root / "frames" / checked_name(name)

    def features(self, name: str) -> Path:
        return self.root / "features" / checked_name(name)

    def run(self, name: str) -> Path:
        return self.root / "runs" / checked_name(name)

    @property
    def thumbnails(self) -> Path:
        """The leak check's cache of all datasets' pictures. It may be deleted at any time."""
        return self.root / "features" / "@thumbnails.sqlite"

    def dataset_names(self) -> list[str]:
        for previous in (self.root / "datasets").glob(".*.previous"):
            recover_folder(previous.with_name(previous.stem[1:]))
        manifests = (self.root / "datasets").glob("*/manifest.json")
        return sorted(file.parent.name for file in manifests if not file.parent.name.startswith("."))

    def stages(self, names: Sequence[str] | None) -> list[str]:
        """The datasets that were named or, with a word to the user, the paper's three."""
        if names:
            return list(names)
        default = f"No dataset is named, so the paper's three are used: {', '.join(PAPER_SEQUENCE)}."
        built = self.dataset_names()
        if missing := [name for name in PAPER_SEQUENCE if name not in built]:
            others = f", or name your own ({first_few(built, 10)})" if built else ""
            raise VqlaError(
                f"{default} Missing from {self.root}: {', '.join(missing)}. Make them with `vqla-data build`{others}."
            )
        say(default)
        return list(PAPER_SEQUENCE)

    def names_now(self, name: str) -> list[str]:
        """The datasets that have this name, or had it before they were renamed. Runs know them by the old name."""
        built = self.dataset_names()
        return [found for found in dict.fromkeys([name, *self.renamed_from(name)]) if found in built]

    def renamed_from(self, name: str) -> list[str]:
        """The names that datasets of this name were last given."""
        return [new for new, former in self._former_names().items() if name in former]

    def note_rename(self, old: str, new: str | None) -> None:
        """Remember a dataset's former names under its new one, or forget them if it has none."""
        with locked(self._renames):
            former = self._former_names()
            names = [*former.pop(old, []), *former.get(new or old, []), old]
            if new or self._renames.exists():
                write_text(self._renames, json.dumps(former | ({new: names} if new else {})))

    @property
    def _renames(self) -> Path:
        return self.root / "datasets" / ".former-names.json"

    def _former_names(self) -> dict[str, list[str]]:
        try:
            return json.loads(self._renames.read_bytes()) if self._renames.exists() else {}
        except ValueError as error:
            raise VqlaError(f"{self._renames} is damaged ({error}); delete it.") from error


WorkspaceLike = Workspace | Path | str | None
