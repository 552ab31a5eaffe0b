"""What readers stand on: the files of a source, which video and frame a name means, and its image."""

from vqla_data.source.faults import UNREADABLE, BadRecord
from vqla_data.source.reader import Reader
from vqla_data.source.source import Source

__all__ = ["UNREADABLE", "BadRecord", "Reader", "Source"]
