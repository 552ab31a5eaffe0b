"""A dataset's metadata as Croissant 1.0 JSON-LD (mlcommons.org/croissant)."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from typing import Any

from vqla_data.audit.card import describe
from vqla_data.audit.credits import UNKNOWN, credit
from vqla_data.schema import Finding, Manifest
from vqla_data.store.dataset import PAIRS

_TERMS = (
    "citeAs column equivalentProperty extract field fileObject fileProperty fileSet format includes isLiveDataset "
    "jsonPath key md5 parentField path recordSet references regex repeated replace samplingRate separator source "
    "subField transform"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}
_FIELDS = {
    "id": ("Text", "The pair's stable id."),
    "split": ("Text", "train, val, test or unassigned; each video is in one."),
    "video": ("Text", "The video."),
    "frame": ("Integer", "The frame's number in its video."),
    "type": ("Text", "The type of question."),
    "question": ("Text", "The question."),
    "answer": ("Text", "Its answer."),
    "box": ("Float", "x1, y1, x2, y2 in pixels: 0-based, origin top left, x2 and y2 exclusive."),
    "origin": ("Text", "imported, manual, interpolated or model."),
}


def _field(name: str) -> dict[str, Any]:
    type, description = _FIELDS[name]
    return {
        "@type": "cr:Field",
        "@id": f"pairs/{name}",
        "name": name,
        "description": description,
        "dataType": f"sc:{type}",
        **({"repeated": True} if name == "box" else {}),
        "source": {"fileObject": {"@id": PAIRS}, "extract": {"column": name}},
    }


def render_croissant(manifest: Manifest, findings: Iterable[Finding], boxes: bool) -> dict[str, Any]:
    """Files are named relative to the dataset's folder. `boxes` says whether any pair has a box."""
    known = credit(manifest)
    digest = hashlib.sha256("".join(manifest.checksums.values()).encode()).hexdigest()[:12]
    splits = "; ".join(f"{split}: {counts.pairs:,} pairs" for split, counts in manifest.splits.items())
    faults = Counter(finding.code for finding in findings)
    files = [
        {
            "@type": "cr:FileObject",
            "@id": name,
            "name": name,
            "contentUrl": name,
            "encodingFormat": "application/jsonlines",
            "sha256": checksum,
        }
        for name, checksum in manifest.checksums.items()
    ]
    pairs = {
        "@type": "cr:RecordSet",
        "@id": "pairs",
        "name": "pairs",
        "description": splits,
        "key": {"@id": "pairs/id"},
        "field": [_field(name) for name in _FIELDS if boxes or name != "box"],
    }
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": manifest.name,
        "description": describe(manifest),
        "version": f"1.0.0+{digest}",
        "license": UNKNOWN,
        "citeAs": " ".join(known.citations) or UNKNOWN,
        **({"isBasedOn": known.url} if known.url else {}),
        "rai:dataAnnotationProtocol": "Labels by origin: " + _listed(manifest.origins),
        "rai:dataLimitations": "Findings of the build: " + _listed(faults),
        "distribution": files,
        "recordSet": [pairs],
    }


def _listed(counts: dict[str, int]) -> str:
    return (", ".join(f"{name} ({count:,})" for name, count in counts.items()) or "none") + "."
