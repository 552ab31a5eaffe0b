"""EndoVis 2017: robotic instruments, as masks (raw, cropped or ISINet's), scene XML or VQLA labels."""

from collections.abc import Iterable, Iterator

from vqla_data.datasets.layouts import pass_over, without_own_split
from vqla_data.datasets.vocabularies import ENDOVIS17
from vqla_data.formats import voc, vqla
from vqla_data.questions.names import fold
from vqla_data.schema import Box, Scene
from vqla_data.source import Reader, Source

CROPS = {(1920, 1080): Box(320, 28, 1600, 1052)}
MASK_TYPES = {
    1: "bipolar_forceps",
    2: "prograsp_forceps",
    3: "large_needle_driver",
    4: "vessel_sealer",
    5: "grasping_retractor",
    6: "monopolar_curved_scissors",
    7: "other",
}
WITH_PROBE = ("seq_1", "seq_2")


def _name_others(scenes: Iterable[Scene]) -> Iterator[Scene]:
    """The class "Other" is an ultrasound probe in two sequences, and of unknown type in the rest."""
    for scene in scenes:
        for item in scene.objects:
            if fold(item.name) in ("other", "others"):
                if scene.frame.video in WITH_PROBE:
                    item.name = "ultrasound_probe"
                else:
                    item.name, item.doubt = "other", "the source does not say which tool this is"
        yield scene


def read(source: Source) -> Iterator[Scene]:
    from vqla_data.datasets.mask_layouts import read_masks, tool_masks

    source.masks_in_label_folders = True
    if files := vqla.label_files(source):
        pass_over(source, source.files(".xml"), "VQLA labels")
        return vqla.read_files(source, files, vqla.ENDOVIS_SIZE, CROPS)
    # The XML was derived from type masks, so one mask a tool is better.
    if source.files(".xml") and not tool_masks(source):
        scenes = voc.read(source, vqla.ENDOVIS_SIZE, CROPS)
    else:
        pass_over(source, source.files(".xml"), "masks")
        scenes = read_masks(source, MASK_TYPES, CROPS)
    return without_own_split(source, _name_others(scenes))


READER = Reader(
    read,
    "instrument_dataset_N/ground_truth/ or instruments_masks/, annotations/seqN_frameNNN.png, or vqla/*.txt",
    ENDOVIS17,
    "endovis17",
    ("seq_9", "seq_10"),
)
