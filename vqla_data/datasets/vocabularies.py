"""The classes of the three surgical datasets. With the four quadrants, they hold the 33 of CS-VQLA."""

from vqla_data.schema import Vocabulary

ACTIONS = [
    "Idle", "Grasping", "Retraction", "Tissue_Manipulation", "Tool_Manipulation", "Cutting", "Cauterization",
    "Suction", "Looping", "Suturing", "Clipping", "Staple", "Ultrasound_Sensing",
]  # fmt: skip
ROBOTIC_TOOLS = [
    "bipolar_forceps", "prograsp_forceps", "large_needle_driver", "monopolar_curved_scissors", "ultrasound_probe",
    "suction", "clip_applier", "stapler",
]  # fmt: skip
_ROBOTIC_ALIASES = {"Maryland_Bipolar_Forceps": "bipolar_forceps", "Suction_Instrument": "suction"}


def _closed(organs: list[str], tools: list[str], aliases: dict[str, str]) -> Vocabulary:
    return Vocabulary(organs=organs, tools=tools, actions=ACTIONS, aliases=aliases, closed=["organ", "tool", "action"])


ENDOVIS18 = _closed(["kidney"], ROBOTIC_TOOLS, _ROBOTIC_ALIASES)
ENDOVIS17 = _closed(["kidney"], [*ROBOTIC_TOOLS, "vessel_sealer", "grasping_retractor"], _ROBOTIC_ALIASES)
# M2CAI's own labels have no organs. These are for annotation; the paper's classes know only the kidney.
M2CAI = _closed(
    ["gallbladder", "liver", "cystic_duct", "cystic_artery", "kidney"],
    ["grasper", "bipolar_forceps", "hook", "monopolar_curved_scissors", "clipper", "irrigator", "specimenbag"],
    {"Bipolar": "bipolar_forceps", "Scissors": "monopolar_curved_scissors"},
)
