"""m2cai16-tool-locations: seven tools in ten cholecystectomies."""

from collections.abc import Iterator

from vqla_data.datasets.layouts import pass_over, without_own_split
from vqla_data.datasets.vocabularies import M2CAI
from vqla_data.formats import voc, vqla
from vqla_data.schema import Scene
from vqla_data.source import Reader, Source


def read(source: Source) -> Iterator[Scene]:
    if files := vqla.label_files(source):
        pass_over(source, source.files(".xml"), "VQLA labels")
        return vqla.read_files(source, files)
    return without_own_split(source, voc.read(source))


READER = Reader(read, "Annotations/*.xml beside JPEGImages/, or vqla/*.txt", M2CAI, "m2cai", ("v07", "v09"))
