"""The records that every part of the toolkit shares. `schemas/` is generated from them."""

from vqla_data.schema.box import QUADRANTS, Box
from vqla_data.schema.finding import Finding, Report, Rule, Severity
from vqla_data.schema.manifest import BuildOptions, Manifest, Metric, SourceFile, SplitCounts
from vqla_data.schema.record import FORMAT_VERSION, Record
from vqla_data.schema.scene import (
    SPLITS,
    UNKNOWN_VIDEO,
    Frame,
    FrameKey,
    Interaction,
    LabelKind,
    ObjectKind,
    Origin,
    Prediction,
    QAPair,
    Question,
    Scene,
    SceneObject,
    Split,
)
from vqla_data.schema.vocabulary import NAME_KINDS, NameKind, Vocabulary, Wordings

__all__ = [
    "FORMAT_VERSION", "NAME_KINDS", "QUADRANTS", "SPLITS", "UNKNOWN_VIDEO", "Box", "BuildOptions", "Finding", "Frame",
    "FrameKey", "Interaction", "LabelKind", "Manifest", "Metric", "NameKind", "ObjectKind", "Origin", "Prediction",
    "QAPair", "Question", "Record", "Report", "Rule", "Scene", "SceneObject", "Severity", "SourceFile", "Split",
    "SplitCounts", "Vocabulary", "Wordings",
]  # fmt: skip
