"""What the page is told: the videos, one frame, and the progress of the work."""

import heapq
from itertools import groupby, islice
from typing import Any

from vqla_data.annotate.session import Session

QUEUE_LENGTH = 100


def outline(session: Session) -> dict[str, Any]:
    """What stays the same until frames are removed."""
    videos = {name: tracks.indices for name, tracks in session.videos.items()}
    return {
        "name": session.dataset.name,
        "layout": session.layout,
        "videos": [{"name": name, "first": run.start, "count": len(run)} for name, run in videos.items()],
        "numbers": [state.source.frame.frame for state in session.frames],
    }


def view(session: Session, index: int) -> dict[str, Any]:
    """All that the page shows of one frame."""
    state = session.state(index)
    frame, labels, tracks = state.source.frame, state.labels, session.tracks_of(index)
    return {
        "index": index,
        "version": state.version,
        "width": frame.width,
        "height": frame.height,
        "labels": labels,
        "nothing_in_view": labels.nothing_in_view,
        "keyframe": state.keyframe,
        "edited": state.edited,
        "tracks": {item.name: sorted(tracks.names[item.name])[:QUEUE_LENGTH] for item in labels.objects},
        "proposals": [dict(proposal) | {"id": id} for id, proposal in state.proposals.items()],
        "pairs": session.palette.pairs(labels, state.source),
        "unasked": session.palette.unasked(labels, state.source),
        "conflict": state.conflict,
        "findings": state.findings,
    }


def _phases(session: Session) -> list[tuple[str | None, int]]:
    """Each run of frames with one phase: its name and length."""
    if not session.palette.vocabulary.names("phase"):
        return []
    return [(name, len(list(run))) for name, run in groupby(s.labels.tags.get("phase") for s in session.frames)]


def progress(session: Session, scope: int | None = None) -> dict[str, Any]:
    """The strip, the names and the two queues. Those are of all videos, or of the video of the frame `scope`."""
    wanted = range(len(session.frames))
    if scope is not None and scope in wanted:
        wanted = session.video_of(scope)
    concerns = [(concern, index) for index, concern in session.concerns.items() if index in wanted]
    worst = heapq.nsmallest(QUEUE_LENGTH, concerns, key=lambda entry: (*entry[0][:2], entry[1]))
    informative = (session.index_of.get(key, -1) for key in session.informative)
    to_label = (index for index in informative if index in wanted and not session.frames[index].labels.tells_objects)
    return {
        "stamp": session.stamp,
        "revision": session.revision,
        "letters": "".join(session.letters),
        "keyframes": sorted(session.keyframes),
        "phases": _phases(session),
        "queue": [{"index": index, "rank": concern.rank, "reason": concern.reason} for concern, index in worst],
        "to_review": len(concerns),
        "informative": list(islice(to_label, QUEUE_LENGTH)),
        "palette": session.palette.choices(),
    }
