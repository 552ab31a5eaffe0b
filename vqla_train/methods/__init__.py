"""The learners by name. Each is one file, imported only when used."""

from vqla_train.core.registry import Registry
from vqla_train.engine.learner import Learner

_BUILT_IN = {
    "blind": "blind:BlindLearner",
    "analytic": "analytic.learner:Analytic",
    "hybrid": "hybrid:Hybrid",
    "cs-vqla": "cs_vqla:CsVqla",
    "ft": "ft:FineTuning",
    "joint": "joint:Joint",
    "lwf": "lwf:Lwf",
    "wa": "wa:WeightAligning",
    "icarl": "icarl:Icarl",
    "il2a": "il2a:Il2a",
    "pass": "pass_:Pass",
    "ssre": "ssre:Ssre",
    "clvqa": "clvqa:Clvqa",
    "climb": "climb:Climb",
    "ewc": "ewc:Ewc",
    "mas": "mas:Mas",
    "er": "er:ExperienceReplay",
    "der": "der:DarkReplay",
    "vs": "vs:VisualSearch",
    "vqacl": "vqacl:Vqacl",
    "vlm": "vlm.learner:VisionLanguageModel",
}
METHODS = Registry[Learner]("method", "vqla_train.engine.learner:Learner", _BUILT_IN)
register, method_names, get_method = METHODS.register, METHODS.names, METHODS.get
