"""EndoVis 2018: robotic nephrectomies, as VQLA labels, scene XML or instrument-type masks."""

from collections.abc import Iterator

from vqla_data.datasets.layouts import pass_over, without_own_split
from vqla_data.datasets.vocabularies import ENDOVIS18, ROBOTIC_TOOLS
from vqla_data.formats import voc, vqla
from vqla_data.schema import Scene
from vqla_data.source import Reader, Source

MASK_TYPES = dict(enumerate(ROBOTIC_TOOLS[:7], 1))


def read(source: Source) -> Iterator[Scene]:
    """Only the richest kind of label that is there is read, so that no video joins with other questions."""
    source.masks_in_label_folders = True
    if files := vqla.label_files(source):
        pass_over(source, source.files(".xml"), "VQLA labels")
        return vqla.read_files(source, files, vqla.ENDOVIS_SIZE)
    if source.files(".xml"):
        return without_own_split(source, voc.read(source, vqla.ENDOVIS_SIZE))

    from vqla_data.datasets.mask_layouts import read_masks

    return without_own_split(source, read_masks(source, MASK_TYPES))


READER = Reader(
    read,
    "seq_N/vqla/label/frameNNN_QA.txt, seq_N/xml/frameNNN.xml, or type masks in annotations/ or masks/",
    ENDOVIS18,
    "endovis18",
    ("seq_1", "seq_5", "seq_16"),
)
