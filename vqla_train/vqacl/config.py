"""The settings of `--scenario vqacl`."""

from vqla_data.schema import Record


class VqaclConfig(Record):
    pass
