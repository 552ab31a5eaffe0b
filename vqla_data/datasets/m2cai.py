"""m2cai16-tool-locations: seven tools in ten cholecystectomies."""

from vqla_data.formats import voc
from vqla_data.schema import Vocabulary
from vqla_data.source import Reader

VOCABULARY = Vocabulary(
    tools=["grasper", "bipolar_forceps", "hook", "monopolar_curved_scissors", "clipper", "irrigator", "specimenbag"],
    aliases={"Bipolar": "bipolar_forceps", "Scissors": "monopolar_curved_scissors"},
    closed=["tool"],
)
READER = Reader(voc.read, "Annotations/*.xml beside JPEGImages/", VOCABULARY, "m2cai", ("v07", "v09"))
