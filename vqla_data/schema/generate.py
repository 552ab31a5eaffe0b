"""Write the JSON Schemas: `python -m vqla_data.schema.generate schemas`."""

import json
import sys
from pathlib import Path

from pydantic import TypeAdapter

from vqla_data import schema

RECORDS = ("Box", "Frame", "SceneObject", "Scene", "QAPair", "Prediction", "Finding", "SourceFile", "Manifest")


def json_schemas() -> dict[str, str]:
    """Each schema's text by file name."""
    return {
        f"{name}.json": json.dumps(TypeAdapter(getattr(schema, name)).json_schema(), indent=2) + "\n"
        for name in RECORDS
    }


if __name__ == "__main__":
    for file, text in json_schemas().items():
        Path(sys.argv[1], file).write_text(text, encoding="utf-8")
