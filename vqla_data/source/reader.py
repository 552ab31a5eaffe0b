"""What a reader declares."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from vqla_data.schema import Metric, Scene, Vocabulary
from vqla_data.source.source import Source


@dataclass(frozen=True)
class Reader:
    read: Callable[[Source], Iterator[Scene]]
    """Yields one scene a frame: names as written, boxes converted but not clipped, and the source's own split."""
    expects: str
    """The layout, in a phrase, for the message when nothing is found."""
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    collection: str | None = None
    """A named dataset's collection. A format's is derived from the source's path."""
    test_videos: tuple[str, ...] = ()
    """The default test videos; without them the split is seeded."""
    keeps_split: bool = False
    """Whether the source's own split is a benchmark's, which stands even where it is not complete."""
    questions: tuple[str, ...] = ()
    """What is asked without --questions: question types, or `all`. Empty: the standard types."""
    metric: Metric = "accuracy"
    """The main score, which for a benchmark with free-text answers is its own."""
