"""What people drew, and what a model proposed: one SQLite file a dataset.

Edits are only ever appended. The last one of a frame counts, and the earlier ones serve undo.
"""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from vqla_data.errors import VqlaError
from vqla_data.schema import FORMAT_VERSION, Box, FrameKey, NameKind, Question, Record, SceneObject, Vocabulary
from vqla_data.store.records import check_version, explain, to_line

TABLES = (
    "CREATE TABLE edits (revision INTEGER PRIMARY KEY, video TEXT NOT NULL, frame INTEGER NOT NULL,"
    " version TEXT NOT NULL, saved TEXT NOT NULL, document TEXT)",
    "CREATE INDEX edits_by_frame ON edits (video, frame)",
    "CREATE TABLE proposals (revision INTEGER PRIMARY KEY AUTOINCREMENT, video TEXT NOT NULL, frame INTEGER NOT NULL,"
    " made_from TEXT NOT NULL, document TEXT NOT NULL, UNIQUE (video, frame))",
    "CREATE TABLE names (kind TEXT NOT NULL, name TEXT NOT NULL, removed INTEGER NOT NULL, UNIQUE (kind, name))",
)
WAIT_SECONDS = 30


class Labels(Record):
    """The part of a scene that can be edited. `objects` includes the tools that --tools leaves out."""

    objects: list[SceneObject] = []
    questions: list[Question] = []
    struck: list[str] = []
    templated: bool = True
    labelled: bool = True


class Edit(Record):
    """All of one frame's labels, and what they were drawn on."""

    labels: Labels
    source_digest: str = Field(description="Of the source's labels at the time.")
    size: tuple[int, int]
    picture: str | None = Field(None, description="The image's fingerprint, if it was there.")
    keyframe: bool = False
    reviewed: bool = Field(False, description="Whether its findings were seen and accepted.")
    dismissed: list[str] = Field([], description="Proposals and interpolated boxes that are not to be offered again.")


class Proposal(Record):
    """A model's guess at an object. It is part of no dataset until someone accepts it."""

    name: str
    kind: Literal["organ", "tool"] = "tool"
    box: Box
    action: str | None = None
    confidence: float


_PROPOSALS = TypeAdapter(list[Proposal])


def version_of(record: BaseModel | None) -> str:
    """A short name for a record's content; empty for none."""
    return hashlib.sha256(to_line(record)).hexdigest()[:16] if record else ""


class Annotations:
    """The file, inside one transaction: see `open_annotations`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def last(self, table: Literal["edits", "proposals"]) -> int:
        """The number of the table's newest row."""
        return self._run(f"SELECT coalesce(max(revision), 0) FROM {table}").fetchone()[0]

    def revision(self) -> str:
        """Changes with every edit, also if an older copy of the file is put back and edited."""
        row = self._run("SELECT revision, saved FROM edits ORDER BY revision DESC LIMIT 1").fetchone()
        return f"{row[0]} at {row[1]}" if row else ""

    def edits(self, after: int = 0) -> dict[FrameKey, Edit | None]:
        """The last edit of each frame that changed after a row; None where the edit was taken back."""
        rows = self._run(
            "SELECT video, frame, document, max(revision) FROM edits NOT INDEXED WHERE revision > ?"
            " GROUP BY video, frame",
            (after,),
        )
        return {(video, frame): Edit.model_validate_json(text) if text else None for video, frame, text, _ in rows}

    def earlier_edit(self, key: FrameKey, version: str) -> Edit | None:
        row = self._run(
            "SELECT document FROM edits WHERE video = ? AND frame = ? AND version = ? AND document IS NOT NULL",
            (*key, version),
        ).fetchone()
        return Edit.model_validate_json(row[0]) if row else None

    def add_edit(self, key: FrameKey, edit: Edit | None) -> None:
        document = edit.model_dump_json(exclude_none=True) if edit else None
        self._run(
            "INSERT INTO edits (video, frame, version, saved, document) VALUES (?, ?, ?, ?, ?)",
            (*key, version_of(edit), datetime.now(UTC).isoformat(), document),
        )

    def proposals(self, after: int = 0) -> dict[FrameKey, list[Proposal]]:
        rows = self._run("SELECT video, frame, document FROM proposals WHERE revision > ?", (after,))
        return {(video, frame): _PROPOSALS.validate_json(text) for video, frame, text in rows}

    def set_proposals(self, key: FrameKey, proposals: list[Proposal], made_from: str = "") -> None:
        """Replace a frame's proposals. `made_from` stands for the model and the picture."""
        self._run(
            "INSERT OR REPLACE INTO proposals (video, frame, made_from, document) VALUES (?, ?, ?, ?)",
            (*key, made_from, _PROPOSALS.dump_json(proposals).decode()),
        )

    def proposals_made_from(self) -> dict[FrameKey, str]:
        rows = self._run("SELECT video, frame, made_from FROM proposals")
        return {(video, frame): made_from for video, frame, made_from in rows}

    def names(self) -> list[tuple[NameKind, str]]:
        """The names that were added to the dataset's own, oldest first."""
        return self._run("SELECT kind, name FROM names WHERE NOT removed ORDER BY rowid").fetchall()

    def add_name(self, kind: NameKind, name: str) -> None:
        self._run("INSERT OR REPLACE INTO names VALUES (?, ?, FALSE)", (kind, name))

    def remove_name(self, kind: NameKind, name: str) -> None:
        self._run("UPDATE names SET removed = TRUE WHERE kind = ? AND name = ?", (kind, name))

    def without_added_names(self, vocabulary: Vocabulary) -> Vocabulary:
        """A stored dataset's vocabulary without the names that it took from edits."""
        own = vocabulary.model_copy(deep=True)
        for kind, name in self._run("SELECT kind, name FROM names"):
            if kind not in own.closed and name in own.names(kind):
                own.names(kind).remove(name)
        return own


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    def is_new() -> bool:
        return connection.execute("SELECT 1 FROM sqlite_master").fetchone() is None

    connection.execute("PRAGMA synchronous = EXTRA")
    if is_new():
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if is_new():
                for statement in (*TABLES, f"PRAGMA user_version = {FORMAT_VERSION}"):
                    connection.execute(statement)
    check_version(connection.execute("PRAGMA user_version").fetchone()[0] or None, path)


@contextmanager
def open_annotations(path: Path, write: bool = False) -> Iterator[Annotations]:
    """One transaction: on leaving the block, all that was written is on disk, or none of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        # The default rollback journal keeps everything in the one file, and works on network file systems.
        with closing(sqlite3.connect(path, timeout=WAIT_SECONDS, isolation_level=None)) as connection:
            _prepare(connection, path)
            with connection:
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield Annotations(connection)
    except sqlite3.OperationalError as error:
        raise VqlaError(f"{path} cannot be used ({error}); check the free disk space and its permissions.") from error
    except (sqlite3.DatabaseError, ValidationError) as error:
        reason = explain(error) if isinstance(error, ValidationError) else error
        raise VqlaError(f"{path} is damaged ({reason}); restore a backup, or move it away to do without it.") from error
