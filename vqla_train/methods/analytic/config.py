"""The analytic learner's settings."""

from pydantic import ConfigDict, Field

from vqla_data.schema import Record


class AnalyticSettings(Record):
    model_config = ConfigDict(allow_inf_nan=False)

    products: bool = Field(True, description="Join each patch by products of pairs of its channels.")
    units: int = Field(0, ge=0, le=8192, description="Random ReLU units for each patch.")
    contrast: float = Field(
        0.3, ge=0, le=1, description="The weight of an object against names that its stage does not label."
    )
    rarity: float = Field(0.1, ge=0, le=1, description="The power of a name's rarity that multiplies its heatmap.")
    likeness: float = Field(2, ge=0, description="How much patches must agree on the name to vote together.")
    ridge: float = Field(300, gt=0, description="The penalty on the weights that find tools and organs.")
    box_ridge: float = Field(3, gt=0, description="The penalty on the weights of their boxes, as a multiple of ridge.")
    action_ridge: float = Field(30, gt=0, description="The penalty on the weights that name actions and targets.")
    general_ridge: float = Field(30, gt=0, description="The penalty on the weights that answer from a whole frame.")
