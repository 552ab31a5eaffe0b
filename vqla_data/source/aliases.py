"""The names that exports give videos in place of their own, which come from paths and may be a patient's.

An alias is a random number, so it tells nothing. Only the workspace knows what each stands for.
"""

import re
import secrets
from collections.abc import Iterable, Sequence
from itertools import chain, count, groupby
from operator import attrgetter

from vqla_data.schema import FORMAT_VERSION, UNKNOWN_VIDEO, QAPair, Record
from vqla_data.source.naming import name_key
from vqla_data.source.operations import operation_key
from vqla_data.store.atomic import locked, write_text
from vqla_data.store.outputs import RECEIPTS
from vqla_data.store.records import read_document
from vqla_data.store.workspace import Workspace

_WORD = "v|vid|video|seq|sequence|case|patient|subject|op|operation|surgery|procedure|clip|part"
_ONLY_COUNTS = re.compile(
    rf"\d{{1,3}}|{UNKNOWN_VIDEO}|(?:(?:{_WORD})[ _-]?(?:\d{{1,3}}|(?-i:[A-Z]))(?:[ _-]|$)){{1,2}}(?:flip|left|right)?",
    re.IGNORECASE,
)


class _Aliases(Record):
    format_version: int = FORMAT_VERSION
    videos: dict[str, str] = {}
    """Each video's alias."""
    procedures: dict[str, str] = {}
    """The start of the aliases of one operation's videos."""


def _read(workspace: Workspace) -> _Aliases:
    path = workspace.root / RECEIPTS / "aliases.json"
    return read_document(path, _Aliases, "delete it, and export again") if path.exists() else _Aliases()


def real_names(workspace: Workspace) -> dict[str, str]:
    """The video that each alias of this workspace stands for."""
    return {alias: video for video, alias in _read(workspace).videos.items()}


def aliases_for(videos: Iterable[str], workspace: Workspace) -> dict[str, str]:
    """An alias for each of the videos whose name does more than count, as `case3` and `v01` do.

    A video has the same alias in every export from the workspace, and parts of one operation stay recognisable.
    """
    private = [video for video in videos if not _ONLY_COUNTS.fullmatch(video)]
    if not private:
        return {}
    with locked(path := workspace.root / RECEIPTS / "aliases.json"):
        known = _read(workspace)
        taken, drawn = set(known.videos.values()), set(known.procedures.values())
        for video in (video for video in private if video not in known.videos):
            procedure = operation_key(video, "")
            while procedure not in known.procedures:
                if (start := f"video{3_000_000 + secrets.randbelow(7_000_000)}") not in drawn:
                    known.procedures[procedure] = start
                    drawn.add(start)
            start = known.procedures[procedure]
            choices = chain([start] * (procedure == name_key(video)), (f"{start}_part{part}" for part in count(1)))
            known.videos[video] = next(alias for alias in choices if alias not in taken)
            taken.add(known.videos[video])
        write_text(path, known.model_dump_json(indent=1))
    return {video: known.videos[video] for video in private}


def exported_ids(pairs: Sequence[QAPair], video: str) -> list[str]:
    """The ids that an export gives the pairs of one frame, whose video it calls `video`.

    An id that the source gave may be a file's name, unless it is a short number.
    """
    ids = []
    for position, pair in enumerate(pairs):
        if pair.id.startswith(f"{pair.video}:{pair.frame}:"):
            ids.append(video + pair.id.removeprefix(pair.video))
        else:
            ids.append(pair.id if re.fullmatch(r"\d{1,6}", pair.id) else f"{video}:{pair.frame}:given:{position}")
    return ids


def real_ids(pairs: Iterable[QAPair], workspace: Workspace) -> dict[str, str]:
    """From each id that an export changes back to the pair's own. `pairs` are a dataset's, in their order."""
    aliases, found = _read(workspace).videos, dict[str, str]()
    for (video, _), group in groupby(pairs, key=attrgetter("key")):
        frame = list(group)
        exported = exported_ids(frame, aliases.get(video, video))
        found |= {id: pair.id for id, pair in zip(exported, frame, strict=True) if id != pair.id}
    return found
