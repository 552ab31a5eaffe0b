"""Telling anatomy from tools by name, since most box formats do not say which is which."""

import re
from functools import lru_cache

from vqla_data.schema import ObjectKind

_ANATOMY_WORDS = """
    adhesion aorta appendix artery bladder bone bowel cartilage colon cornea diaphragm duct duodenum esophagus fascia
    fat gallbladder gland hernia ileum intestine iris jejunum kidney ligament liver lung mesentery muscle nerve node
    oesophagus omentum ovary pancreas parenchyma pedicle peritoneum prostate pupil rectum spleen stomach tendon thyroid
    tissue trachea ureter urethra uterus vein vesicle vessel
"""
_ANATOMY_PHRASES = """
    abdominalwall calottriangle calotstriangle cysticartery cysticduct cysticplate fallopiantube gastrointestinaltract
    hepatocystictriangle smallintestine
"""
_TOOL_WORDS = """
    applicator applier aspirator bag bipolar bovie cannula catheter cautery clamp clipper coagulator curette cutter
    dissector drill driver electrode forcep forceps grasper harmonic hemostat holder hook instrument irrigation
    irrigator knife ligasure maryland monopolar needledriver needleholder probe prograsp retractor scalpel scissor
    scissors sealer shears snare spatula specimenbag stapler sucker suction tacker tool trocar tweezer tweezers
"""
_TOOLS, _ANATOMY = frozenset(_TOOL_WORDS.split()), frozenset((_ANATOMY_WORDS + _ANATOMY_PHRASES).split())


@lru_cache(maxsize=4096)
def guess_kind(name: str) -> ObjectKind | None:
    """`tool` or `organ` if the name's English words leave no doubt, else None.

    One word for a tool decides, as in "liver retractor". Anatomy must end the name: "liver lesion" is not told.
    """
    words = [word for word in re.findall(r"[^\W\d_]+", name.casefold()) if word not in ("left", "right")]
    whole = "".join(words)
    if _TOOLS.intersection((whole, *words, *(word.removesuffix("s") for word in words))):
        return "tool"
    return "organ" if words and _ANATOMY.intersection((whole, words[-1], words[-1].removesuffix("s"))) else None
