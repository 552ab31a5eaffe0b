"""Whose work a dataset is made from. Only the named datasets are known."""

from typing import NamedTuple

from vqla_data.schema import Manifest

UNKNOWN = "unknown"
_VQLA = (
    "Released question-answer-box labels: Bai et al., Surgical-VQLA: Transformer with Gated Vision-Language Embedding "
    "for Visual Question Localized-Answering in Robotic Surgery, arXiv:2305.11692."
)
_CHOLEC80 = (
    "Videos: Twinanda et al., EndoNet: A Deep Architecture for Recognition Tasks on Laparoscopic Videos, IEEE "
    "Transactions on Medical Imaging 36(1), 2016."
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
            _CHOLEC80,
        ),
        "https://github.com/ajin12/tooldetection",
    ),
    "cholec80": Credit("Cholec80", (_CHOLEC80,), "http://camma.u-strasbg.fr/datasets"),
    "cholect50": Credit(
        "CholecT50",
        (
            "Labels: Nwoye et al., Rendezvous: Attention Mechanisms for the Recognition of Surgical Action Triplets in "
            "Endoscopic Videos, Medical Image Analysis 78, 2022.",
            _CHOLEC80,
        ),
        "https://github.com/CAMMA-public/cholect50",
    ),
    "cholecseg8k": Credit(
        "CholecSeg8k",
        (
            "Masks: Hong et al., CholecSeg8k: A Semantic Segmentation Dataset for Laparoscopic Cholecystectomy Based "
            "on Cholec80, arXiv:2012.12453.",
            _CHOLEC80,
        ),
        "https://arxiv.org/abs/2012.12453",
    ),
    "endoscapes": Credit(
        "Endoscapes2023",
        ("Frames and labels: Murali, Mascagni et al., The Endoscapes Dataset, arXiv:2312.12429.",),
        "https://github.com/CAMMA-public/Endoscapes",
    ),
    "psi-ava": Credit(
        "PSI-AVA",
        ("Frames and labels: Valderrama et al., Towards Holistic Surgical Scene Understanding, MICCAI 2022.",),
        "https://github.com/BCV-Uniandes/TAPIR",
    ),
    "ssg-vqa": Credit(
        "SSG-VQA",
        ("Questions: Yuan et al., Advancing Surgical VQA with Scene Graph Knowledge, arXiv:2312.10251.", _CHOLEC80),
        "https://github.com/CAMMA-public/SSG-VQA",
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
