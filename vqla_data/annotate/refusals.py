"""Why an edit is not saved. The page shows the message."""

from vqla_data.errors import VqlaError


class Refused(VqlaError):
    """The edit cannot be right."""

    status = 422


class Conflict(Refused):
    """The edit was made on labels that someone has changed since."""

    status = 409


class Outdated(Refused):
    """The page counts frames that were removed since, or those of another build. It has to be loaded again."""

    status = 410
