"""The errors that commands print as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class VqlaError(Exception):
    """The data or the machine is at fault (exit status 1). The message names the remedy."""

    exit_status = 1


class UsageError(VqlaError):
    """The call is wrong (exit status 2)."""

    exit_status = 2


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest known name, or lists the known ones."""
    by_case = {entry.casefold(): entry for entry in known}
    if close := get_close_matches(name.casefold(), by_case, n=1):
        return f"Did you mean '{by_case[close[0]]}'?"
    return f"Known: {first_few(by_case.values(), 20) or 'none'}."


def first_few(names: Iterable[object], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    listed = [str(name) for name in names]
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more
