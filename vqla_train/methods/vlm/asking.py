"""Getting many replies: each once, several at a time, and kept on disk so that a stopped run goes on."""

import hashlib
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from vqla_data.errors import VqlaError
from vqla_train.core.stage import Picture

if TYPE_CHECKING:
    import numpy as np

CACHE = "replies.sqlite"
"""In the workspace. It holds digests and replies: no picture, prompt, address or key."""


class Replier(Protocol):
    """A model, here or behind an endpoint."""

    def identity(self) -> str:
        """All that decides a reply, beside the picture and the prompt."""

    def reply(self, pixels: "np.ndarray", prompt: str) -> str:
        """The reply about a picture of height × width × RGB bytes."""


def _execute(cache: Path, statement: str, *values: str) -> list[tuple[str]]:
    """Each statement has its own connection, so threads and other runs may share the file."""
    try:
        with closing(sqlite3.connect(cache, timeout=60)) as connection, connection:
            connection.execute("CREATE TABLE IF NOT EXISTS replies (digest TEXT PRIMARY KEY, reply TEXT)")
            return connection.execute(statement, values).fetchall()
    except sqlite3.Error as error:
        raise VqlaError(f"The cache of replies, {cache}, cannot be used ({error}); delete it.") from error


def ask_all(
    model: Replier,
    pictures: Sequence[Picture],
    prompts: Sequence[str],
    workers: int,
    cache: Path | None,
    advance: Callable[[int], None],
) -> list[str]:
    """The reply to each prompt about the picture at the same position. The first failure stops the rest."""
    places, identity, stopped = defaultdict(list), model.identity(), threading.Event()
    for place, request in enumerate(zip(pictures, prompts, strict=True)):
        places[request].append(place)

    @lru_cache(maxsize=workers)
    def load(picture: Picture) -> tuple["np.ndarray", str]:
        pixels = picture.load()
        return pixels, hashlib.sha256(pixels.tobytes()).hexdigest()

    def ask(picture: Picture, prompt: str) -> str:
        pixels, content = load(picture)
        digest = hashlib.sha256(repr((identity, pixels.shape, content, prompt)).encode()).hexdigest()
        if cache and (found := _execute(cache, "SELECT reply FROM replies WHERE digest = ?", digest)):
            return found[0][0]
        reply = model.reply(pixels, prompt)
        if cache:
            _execute(cache, "INSERT OR REPLACE INTO replies VALUES (?, ?)", digest, reply)
        return reply

    def ask_unless_stopped(request: tuple[Picture, str]) -> str:
        try:
            return "" if stopped.is_set() else ask(*request)
        except BaseException:
            stopped.set()
            raise

    replies = [""] * len(prompts)
    with ThreadPoolExecutor(workers) as pool, closing(pool.map(ask_unless_stopped, places)) as results:  # type: ignore[type-var]
        for same, reply in zip(places.values(), results, strict=True):
            for place in same:
                replies[place] = reply
            advance(len(same))
    return replies
