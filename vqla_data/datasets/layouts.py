"""What the readers of the surgical datasets share: a download may hold several kinds of label."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from vqla_data.schema import UNKNOWN_VIDEO, Scene, Split
from vqla_data.source import Source
from vqla_data.source.faults import leak


def pass_over(source: Source, files: Iterable[str], instead: str) -> None:
    for file in files:
        source.skip(file, f"{instead} were read instead")


def without_own_split(source: Source, scenes: Iterable[Scene]) -> Iterator[Scene]:
    """A challenge's own split gives way to the default one, and is reported if it leaks. An export's stands."""
    sides: dict[str, set[Split]] = defaultdict(set)
    for scene in scenes:
        if scene.split != "unassigned" and not source.exported:
            sides[scene.frame.video].add(scene.split)
            scene.split = "unassigned"
        yield scene
    if leaking := [video for video, splits in sides.items() if len(splits) > 1 and video != UNKNOWN_VIDEO]:
        source.report(leak(leaking))
