"""Whose work a dataset is made from. Only the named datasets are known."""

from typing import NamedTuple

from vqla_data.schema import Manifest

UNKNOWN = "unknown"
_VQLA = (
    "Released question-answer-box labels: Bai et al., Surgical-VQLA: Transformer with Gated Vision-Language Embedding "
    "for Visual Question Localized-Answering in Robotic Surgery, arXiv:2305.11692."
)


class Credit(NamedTuple):
    origin: str = UNKNOWN
    citations: tuple[str, ...] = ()
    url: str | None = None
    surgical: bool = True


_BY_READER = {
    "endovis18": Credit(
        "the EndoVis 2018 Robotic Scene Segmentation challenge",
        ("Frames: Allan et al., 2018 Robotic Scene Segmentation Challenge, arXiv:2001.11190.", _VQLA),
        "https://arxiv.org/abs/2001.11190",
    ),
    "endovis17": Credit(
        "the EndoVis 2017 Robotic Instrument Segmentation challenge",
        ("Frames and masks: Allan et al., 2017 Robotic Instrument Segmentation Challenge, arXiv:1902.06426.", _VQLA),
        "https://arxiv.org/abs/1902.06426",
    ),
    "m2cai": Credit(
        "m2cai16-tool-locations",
        (
            "Boxes: Jin et al., Tool Detection and Operative Skill Assessment in Surgical Videos Using Region-Based "
            "Convolutional Neural Networks, WACV 2018.",
            "Videos: Twinanda et al., EndoNet: A Deep Architecture for Recognition Tasks on Laparoscopic Videos, IEEE "
            "Transactions on Medical Imaging 36(1), 2016.",
        ),
        "https://github.com/ajin12/tooldetection",
    ),
    "vqa-v2": Credit(
        "VQA v2",
        ("Questions and answers: Goyal et al., Making the V in VQA Matter, CVPR 2017. The images are COCO's.",),
        "https://visualqa.org",
        surgical=False,
    ),
    "nextqa": Credit(
        "the open-ended questions of NExT-QA",
        ("Xiao et al., NExT-QA: Next Phase of Question-Answering to Explaining Temporal Actions, CVPR 2021.",),
        "https://github.com/doc-doc/NExT-OE",
        surgical=False,
    ),
}
_SYNTHETIC = Credit("synthetic pictures drawn by vqla-data sample, which show no patient", ("None is owed.",))


def credit(manifest: Manifest) -> Credit:
    return _SYNTHETIC if manifest.collection.endswith("-synthetic") else _BY_READER.get(manifest.reader, Credit())
