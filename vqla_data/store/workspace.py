"""Where things are kept."""

import os
import re
from pathlib import Path

from vqla_data.errors import UsageError
from vqla_data.store.atomic import recover_folder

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

    def frames(self, name: str) -> Path:
        """Frames that were sampled from video files."""
        return self.root / "frames" / checked_name(name)

    def features(self, name: str) -> Path:
        return self.root / "features" / checked_name(name)

    def run(self, name: str) -> Path:
        return self.root / "runs" / checked_name(name)

    def dataset_names(self) -> list[str]:
        for previous in (self.root / "datasets").glob(".*.previous"):
            recover_folder(previous.with_name(previous.stem[1:]))
        manifests = (self.root / "datasets").glob("*/manifest.json")
        return sorted(file.parent.name for file in manifests if not file.parent.name.startswith("."))


WorkspaceLike = Workspace | Path | str | None
