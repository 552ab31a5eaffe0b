"""Which object is which. Each has a track: an id that it keeps through its video, shown as `grasper #2`.

An object that comes without one, because it was just drawn or its source has none, continues the track of the same
class that was seen nearest in time. From then on everything follows the id.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field

from vqla_data.annotate.state import FrameState
from vqla_data.schema import UNKNOWN_VIDEO, Box
from vqla_data.store.labels import EditedObject, Labels


def _distance(one: Box | None, other: Box | None) -> float:
    """Squared, so that the best assignment stays the same when the camera pans and all boxes shift alike."""
    return sum((a - b) ** 2 for a, b in zip(one, other, strict=True)) if one and other else 0.0


def _assign(objects: list[EditedObject], seen: list[EditedObject]) -> Iterator[tuple[int, int]]:
    if len(objects) == len(seen) == 1:
        yield 0, 0
    elif seen:
        from scipy.optimize import linear_sum_assignment

        costs = [[_distance(item.box, other.box) for other in seen] for item in objects]
        yield from zip(*linear_sum_assignment(costs), strict=True)


def label(item: EditedObject) -> str:
    """An object as the page calls it."""
    return f"{item.name} #{item.track}"


@dataclass
class VideoTracks:
    """The tracks of one video, whose frames are `indices` among `frames`."""

    frames: Sequence[FrameState]
    indices: range
    names: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The tracks that each class has had."""
    _highest: int = 0

    def note(self, name: str, track: str | None) -> None:
        if track:
            self.names[name].add(track)
            self._highest = max(self._highest, int(track) if track.isdecimal() and len(track) < 10 else 0)

    def start(self, name: str) -> str:
        """A new track."""
        self.note(name, track := str(self._highest + 1))
        return track

    def _outwards(self, index: int) -> Iterator[FrameState]:
        """The video's frames from the nearest to the farthest, and then this one."""
        if self.frames[index].source.frame.video != UNKNOWN_VIDEO:  # those frames have no order
            for distance in range(1, len(self.indices)):
                yield from (self.frames[i] for i in (index - distance, index + distance) if i in self.indices)
        yield self.frames[index]

    def _nearest(self, index: int, name: str, taken: Set[str | None], count: int, drawn: bool) -> list[EditedObject]:
        """The nearest sightings of at least `count` free tracks of a class, if it has as many.

        For `drawn` objects, interpolated boxes are no evidence: they may come from the very guess that is redone.
        """
        free, seen = self.names[name] - taken, dict[str | None, EditedObject]()
        for state in self._outwards(index) if free else ():
            alike = [item for item in state.labels.objects if item.name == name and item.track in free]
            stated = [item for item in alike if not (drawn and state.follows_keyframes(item))]
            seen = {item.track: item for item in stated} | seen
            if len(seen) == len(free) or (len(seen) >= count and len(stated) == len(alike) > 0):
                break
        return list(seen.values())

    def link(self, index: int, labels: Labels, revision: int | None = None) -> None:
        """Give a track to each object of a frame that has none, or that shares one.

        With the file's `revision` the objects count as just drawn, and their tracks as guesses that may be redone.
        """
        lacking, taken = defaultdict[str, list[EditedObject]](list), set[str | None]()
        for item in labels.objects:
            if not item.track or item.track in taken:
                lacking[item.name].append(item)
            else:
                taken.add(item.track)
                self.note(item.name, item.track)
        for name, objects in lacking.items():
            seen = self._nearest(index, name, taken, len(objects), drawn=revision is not None)
            continued = {i: seen[j].track for i, j in _assign(objects, seen)}
            for i, item in enumerate(objects):
                item.track, item.guessed = continued.get(i) or self.start(name), revision
                taken.add(item.track)

    def is_open_guess(self, index: int, item: EditedObject) -> bool:
        """Whether the object's track was a guess on which nothing was built since, in any other frame."""
        if (since := item.guessed) is None:
            return False
        later = (self.frames[i] for i in self.indices if i != index and self.frames[i].revision > since)
        return all(not (own := state.labels.on_track(item.track)) or state.follows_keyframes(own) for state in later)
