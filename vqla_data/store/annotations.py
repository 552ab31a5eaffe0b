"""What people drew, and what a model proposed: one SQLite file a dataset.

Edits are only ever appended. The last one of a frame counts, and the earlier ones serve undo.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import ConfigDict, TypeAdapter, ValidationError

from vqla_data.errors import VqlaError
from vqla_data.schema import FORMAT_VERSION, Frame, FrameKey, Vocabulary
from vqla_data.store.labels import Edit, Proposal, Removed, version_of
from vqla_data.store.labels import Labels as Labels
from vqla_data.store.records import check_version, explain, upgrade_objects

VERSION_1 = (
    "CREATE TABLE edits (revision INTEGER PRIMARY KEY, video TEXT NOT NULL, frame INTEGER NOT NULL,"
    " version TEXT NOT NULL, saved TEXT NOT NULL, document TEXT)",
    "CREATE INDEX edits_by_frame ON edits (video, frame)",
    "CREATE TABLE proposals (revision INTEGER PRIMARY KEY AUTOINCREMENT, video TEXT NOT NULL, frame INTEGER NOT NULL,"
    " made_from TEXT NOT NULL, document TEXT NOT NULL, UNIQUE (video, frame))",
    "CREATE TABLE names (kind TEXT NOT NULL, name TEXT NOT NULL, removed INTEGER NOT NULL, UNIQUE (kind, name))",
)
VERSION_2_TABLES = (
    "removed (video TEXT NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL, UNIQUE (video, first, last))",
    "removed_pictures (path TEXT PRIMARY KEY, video TEXT NOT NULL, frame INTEGER NOT NULL)",
    "renamed (kind TEXT NOT NULL, old TEXT NOT NULL, new TEXT NOT NULL, UNIQUE (kind, old))",
    "informative (revision INTEGER PRIMARY KEY AUTOINCREMENT, video TEXT NOT NULL, frame INTEGER NOT NULL)",
)
WAIT_SECONDS = 30
_PROPOSALS = TypeAdapter(list[Proposal], config=ConfigDict(defer_build=True))


class StoredEdit(NamedTuple):
    """A row of the file. `edit` is None where an edit was taken back."""

    edit: Edit | None
    version: str
    revision: int


def _read_edit(document: str | None) -> Edit | None:
    edit = Edit.model_validate_json(document) if document else None
    if edit and "format_version" not in edit.model_fields_set:
        upgrade_objects(edit.labels.objects)
    return edit


class Annotations:
    """The file, inside one transaction: see `open_annotations`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def check(self) -> None:
        """Read every page of the file, and raise if one is damaged."""
        if (verdict := self._run("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])

    def last(self, table: Literal["edits", "proposals", "informative"]) -> int:
        """The number of the table's newest row."""
        return self._run(f"SELECT coalesce(max(revision), 0) FROM {table}").fetchone()[0]

    def revision(self, row: int | None = None) -> str:
        """The name of a row of edits, by default the newest. It differs if an older copy is put back and edited."""
        found = self._run("SELECT revision, saved FROM edits WHERE revision = ?", (row or self.last("edits"),))
        return next((f"{number} at {saved}" for number, saved in found), "")

    def holds(self, revision: str) -> bool:
        """Whether the file has passed through this revision, and so has all the edits up to it."""
        return self.revision(int(revision.partition(" at ")[0])) == revision

    def adopt(self, revision: str) -> None:
        """Give a restored file's newest row the name that the lost file's had."""
        number, _, saved = revision.partition(" at ")
        self._run("UPDATE edits SET revision = ?, saved = ? WHERE revision = ?", (number, saved, self.last("edits")))

    def stored_edits(self, after: int = 0) -> dict[FrameKey, StoredEdit]:
        """The last row of each frame that changed after a row."""
        rows = self._run(
            "SELECT video, frame, document, version, max(revision) FROM edits NOT INDEXED WHERE revision > ?"
            " GROUP BY video, frame",
            (after,),
        )
        return {(video, frame): StoredEdit(_read_edit(text), *rest) for video, frame, text, *rest in rows}

    def edits(self) -> dict[FrameKey, Edit | None]:
        """The last edit of each frame; None where it was taken back."""
        return {key: row.edit for key, row in self.stored_edits().items()}

    def edit_of(self, key: FrameKey, version: str | None = None) -> Edit | None:
        """A frame's last edit, or the one with this version."""
        rows = self._run(
            "SELECT document FROM edits WHERE video = ? AND frame = ? AND version = coalesce(?, version)"
            " ORDER BY revision DESC LIMIT 1",
            (*key, version),
        )
        return next((_read_edit(text) for (text,) in rows), None)

    def add_edit(self, key: FrameKey, edit: Edit | None) -> None:
        document = edit.model_dump_json(exclude_none=True) if edit else None
        self._run(
            "INSERT INTO edits (video, frame, version, saved, document) VALUES (?, ?, ?, ?, ?)",
            (*key, version_of(edit), datetime.now(UTC).isoformat(), document),
        )

    def proposals(self, after: int = 0) -> dict[FrameKey, list[Proposal]]:
        """The proposals of each frame that changed after a row, decided ones too."""
        rows = self._run("SELECT video, frame, document FROM proposals WHERE revision > ?", (after,))
        return {(video, frame): _PROPOSALS.validate_json(text) for video, frame, text in rows}

    def _proposal_row(self, key: FrameKey) -> tuple[list[Proposal], str]:
        row = self._run("SELECT document, made_from FROM proposals WHERE video = ? AND frame = ?", key).fetchone()
        return (_PROPOSALS.validate_json(row[0]), row[1]) if row else ([], "")

    def _write_proposals(self, key: FrameKey, proposals: list[Proposal], made_from: str) -> None:
        self._run(
            "INSERT OR REPLACE INTO proposals (video, frame, made_from, document) VALUES (?, ?, ?, ?)",
            (*key, made_from, _PROPOSALS.dump_json(proposals).decode()),
        )

    def set_proposals(self, key: FrameKey, proposals: list[Proposal], made_from: str = "") -> None:
        """Replace a detector's open proposals for a frame. `made_from` stands for the model and the picture.

        Decided ones stay, so that their like is not offered again, and so do the tracker's.
        """
        decided = edit.dismissed if (edit := self.edit_of(key)) else []
        kept = [old for old in self._proposal_row(key)[0] if old.track or version_of(old) in decided]
        self._write_proposals(key, kept + [new for new in proposals if new not in kept], made_from)

    def set_tracked(self, key: FrameKey, track: str, proposal: Proposal | None) -> None:
        """Replace a frame's proposal for one track."""
        proposals, made_from = self._proposal_row(key)
        others = [other for other in proposals if other.track != track]
        self._write_proposals(key, [*others, proposal] if proposal else others, made_from)

    def proposals_made_from(self) -> dict[FrameKey, str]:
        rows = self._run("SELECT video, frame, made_from FROM proposals")
        return {(video, frame): made_from for video, frame, made_from in rows}

    def informative(self) -> list[FrameKey]:
        """The unlabelled frames from which the last detector would learn most, best first."""
        return self._run("SELECT video, frame FROM informative ORDER BY revision").fetchall()

    def set_informative(self, keys: Iterable[FrameKey]) -> None:
        self._run("DELETE FROM informative")
        for key in keys:
            self._run("INSERT INTO informative (video, frame) VALUES (?, ?)", key)

    def removed(self) -> Removed:
        return Removed(self._run("SELECT video, first, last FROM removed ORDER BY video, first, last"))

    def removed_pictures(self) -> dict[str, FrameKey]:
        """By path. Another build may give a picture another video or number, and it must stay removed."""
        return {path: (video, frame) for path, video, frame in self._run("SELECT * FROM removed_pictures")}

    def remove(self, video: str, first: int, last: int, frames: Iterable[Frame] = ()) -> None:
        """Remove a range for good, with the labels, history and proposals of its `frames`."""
        for frame in (frame for frame in frames if frame.path):
            self._run("INSERT OR REPLACE INTO removed_pictures VALUES (?, ?, ?)", (frame.path, *frame.key))
        inside, range = "video = ? AND frame BETWEEN ? AND ?", (video, first, last)
        self._run("PRAGMA secure_delete = ON")
        self._run("INSERT OR IGNORE INTO removed VALUES (?, ?, ?)", range)
        self._run(f"UPDATE edits SET document = NULL, version = '' WHERE {inside}", range)
        self._run(f"UPDATE proposals SET document = '[]' WHERE {inside}", range)
        self.add_edit((video, first), None)  # a new revision, so that the dataset is stored again

    def names(self, removed: bool = False) -> list[tuple[str, str]]:
        """The kinds and names that were added to the dataset's own, oldest first; or those that were taken away."""
        return self._run("SELECT kind, name FROM names WHERE removed = ? ORDER BY rowid", (removed,)).fetchall()

    def add_name(self, kind: str, name: str) -> None:
        self._run("INSERT OR REPLACE INTO names VALUES (?, ?, FALSE)", (kind, name))

    def remove_name(self, kind: str, name: str) -> None:
        self._run("INSERT OR REPLACE INTO names VALUES (?, ?, TRUE)", (kind, name))

    def rename(self, kind: str, old: str, new: str, merge: bool) -> None:
        """Let `new` stand for `old`. Unless it is a `merge` into a known name, `new` takes the old one's place."""
        if not merge:
            self._run("INSERT OR IGNORE INTO names VALUES (?, ?, FALSE)", (kind, old))
            self._run("UPDATE OR REPLACE names SET name = ? WHERE kind = ? AND name = ?", (new, kind, old))
        self.remove_name(kind, old)
        self._run("UPDATE renamed SET new = ? WHERE kind = ? AND new = ?", (new, kind, old))
        self._run("INSERT OR REPLACE INTO renamed VALUES (?, ?, ?)", (kind, old, new))

    def renamed(self) -> dict[tuple[str, str], str]:
        """Today's name for each kind and former name."""
        return {(kind, old): new for kind, old, new in self._run("SELECT kind, old, new FROM renamed")}

    def without_added_names(self, vocabulary: Vocabulary) -> Vocabulary:
        """A stored dataset's vocabulary without the names that were added or taken away on the page."""
        own = vocabulary.model_copy(deep=True)
        for kind, name in self._run("SELECT kind, name FROM names"):
            if kind not in own.closed and name in own.names(kind):
                own.names(kind).remove(name)
        return own


def _prepare(connection: sqlite3.Connection, path: Path, write: bool) -> None:
    """Make the tables that the file lacks. For reading, an older file gets them only in memory, and stays as it is."""
    if connection.execute("SELECT 1 FROM sqlite_master").fetchone() is None:
        for statement in (*VERSION_1, "PRAGMA user_version = 1"):
            connection.execute(statement)
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    check_version(version or None, path)
    if version == 1:
        for table in VERSION_2_TABLES:
            connection.execute(f"CREATE {'' if write else 'TEMP '}TABLE {table}")
        if write:
            connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


@contextmanager
def open_annotations(path: Path, write: bool = False) -> Iterator[Annotations]:
    """One transaction: on leaving the block, all that was written is on disk, or none of it.

    Reading a missing or empty file gives no annotations, and makes no file.
    """
    if write:
        path.parent.mkdir(parents=True, exist_ok=True)
    place = path if write or (path.exists() and path.stat().st_size) else ":memory:"
    try:
        # The default rollback journal keeps everything in the one file, and works on network file systems.
        with closing(sqlite3.connect(place, timeout=WAIT_SECONDS, isolation_level=None)) as connection:
            connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA temp_store = MEMORY")
            with connection:
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                _prepare(connection, path, write)
                yield Annotations(connection)
    except sqlite3.OperationalError as error:
        raise VqlaError(f"{path} cannot be used ({error}); check the free disk space and its permissions.") from error
    except (sqlite3.DatabaseError, ValidationError) as error:
        reason = explain(error) if isinstance(error, ValidationError) else error
        raise VqlaError(
            f"{path} is damaged ({reason}). Restore a backup, or move the file away: it is then made again from the "
            "labels that the dataset holds."
        ) from error
