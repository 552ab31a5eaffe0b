"""The classes of the surgical datasets. One tool has one name in all of them.

With the four quadrants, EndoVis18, EndoVis17 and M2CAI hold the 33 classes of CS-VQLA.
"""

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

CHOLEC_PHASES = [
    "preparation", "calot_triangle_dissection", "clipping_and_cutting", "gallbladder_dissection",
    "gallbladder_packaging", "cleaning_and_coagulation", "gallbladder_extraction",
]  # fmt: skip
# Cholec80 and CholecT50 give the same seven phases, in the same order, these other names.
_CHOLEC_ALIASES = M2CAI.aliases | {
    "carlot-triangle-dissection": "calot_triangle_dissection",
    "ClippingCutting": "clipping_and_cutting",
    "CleaningCoagulation": "cleaning_and_coagulation",
    "GallbladderRetraction": "gallbladder_extraction",
}
CHOLEC80 = Vocabulary(
    tools=M2CAI.tools, tags={"phase": CHOLEC_PHASES}, aliases=_CHOLEC_ALIASES, closed=["tool", "phase"]
)
CHOLECT50 = Vocabulary(
    tools=M2CAI.tools[:6],
    actions=["grasp", "retract", "dissect", "coagulate", "clip", "cut", "aspirate", "irrigate", "pack", "null_verb"],
    targets=[
        "gallbladder", "cystic_plate", "cystic_duct", "cystic_artery", "cystic_pedicle", "blood_vessel", "fluid",
        "abdominal_wall_cavity", "liver", "adhesion", "omentum", "peritoneum", "gut", "specimen_bag", "null_target",
    ],
    tags={"phase": CHOLEC_PHASES},
    aliases=_CHOLEC_ALIASES,
    closed=["tool", "action", "target", "phase"],
)  # fmt: skip
PSI_AVA = Vocabulary(
    tools=[*ROBOTIC_TOOLS[:4], "suction", "clip_applier", "grasper"],
    aliases=_ROBOTIC_ALIASES | {"Laparoscopic_Grasper": "grasper"},
    closed=["tool"],
)
