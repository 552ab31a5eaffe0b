"""The learners by name. Each is one file, imported only when used."""

from importlib import import_module
from importlib.metadata import entry_points

from vqla_data.errors import UsageError, nearest
from vqla_train.engine.learner import Learner

_BUILT_IN = {
    "blind": "blind:BlindLearner",
    "analytic": "analytic.learner:Analytic",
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
}
_registered: dict[str, type[Learner]] = {}
ENTRY_POINTS = "vqla.methods"


def register(name: str, learner: type[Learner]) -> None:
    """Make a learner from outside the package known to this process."""
    if name in _BUILT_IN:
        raise UsageError(f"'{name}' is a built-in method; choose another name.")
    _registered[name] = learner


def method_names() -> list[str]:
    return list(dict.fromkeys([*_BUILT_IN, *_registered, *sorted(entry_points(group=ENTRY_POINTS).names)]))


def get_method(name: str) -> type[Learner]:
    if name in _BUILT_IN:
        module, _, attribute = _BUILT_IN[name].partition(":")
        return getattr(import_module(f"{__name__}.{module}"), attribute)
    if name not in _registered:
        for entry in entry_points(group=ENTRY_POINTS, name=name):
            _registered[name] = entry.load()
    if name not in _registered:
        raise UsageError(f"There is no method '{name}'. {nearest(name, method_names())}")
    return _registered[name]
