"""The networks that gradient methods train, by name. Each is one file, imported only when used."""

from typing import TYPE_CHECKING

from vqla_train.core.registry import Registry

if TYPE_CHECKING:
    from vqla_train.models.base import Model

MODELS: "Registry[Model]" = Registry(
    "model",
    "vqla_train.models.base:Model",
    {
        "grounder": "grounder:Grounder",
        "tuned-grounder": "tuned_grounder:TunedGrounder",
        "visualbert": "visual_bert:VisualBert",
        "vl-t5": "vl_t5:VlT5",
    },
)
register, model_names, get_model = MODELS.register, MODELS.names, MODELS.get
