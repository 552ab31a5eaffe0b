"""Which videos show the same operation, as far as their names tell."""

import re

from vqla_data.source.naming import name_key, procedure_of

_PATIENT = re.compile(r"(?<![a-z])(?:patient|case|subject|surgery|procedure|operation)[\s_-]?\d+", re.IGNORECASE)
_NUMBERED = re.compile(r"(?:v|vid|video|seq|case)?(\d{1,3})")
_CHOLEC80 = ("cholec80", "cholect50", "cholecseg8k", "ssg-vqa")
"""Public datasets of the same operations, which all keep Cholec80's numbers."""
_M2CAI_VIDEOS, _M2CAI_OFFSET = range(1, 11), 66  # v01 to v10 are Cholec80's 67 to 76


def patient_in(text: str) -> str | None:
    """A key for a name or path that numbers a patient, as `patient3_morning` and `site1/Case 03/scope` do."""
    match = _PATIENT.search(text)
    return name_key(text[: match.end()]) if match else None


def operation_key(video: str, folder: str) -> str:
    """What one operation's videos share within a source, by their names or the folder that their frames are in."""
    return patient_in(video) or patient_in(folder) or procedure_of(video)


def public_operation(collection: str, video: str) -> str | None:
    """The operation that a video of a public dataset shows, such as `cholec80/75` for M2CAI's v09.

    None if the name is not a short number: then it is a user's own video in that dataset's layout.
    """
    if not (match := _NUMBERED.fullmatch(procedure_of(video))):
        return None
    number = int(match[1])
    if collection == "m2cai" and number in _M2CAI_VIDEOS:
        return f"cholec80/{number + _M2CAI_OFFSET}"
    return f"cholec80/{number}" if collection in _CHOLEC80 else f"{collection}/{number}"
