import json
from pathlib import Path

import jsonschema

from tools.benchmarks.train_data import generate_dataset
from vqla_data.schema.generate import json_schemas

SCHEMAS = Path(__file__).parents[1] / "schemas"


def test_the_published_schemas_are_current():
    """If not: python -m vqla_data.schema.generate schemas"""
    published = {file.name: json.loads(file.read_bytes()) for file in SCHEMAS.iterdir()}
    assert published == {name: json.loads(text) for name, text in json_schemas().items()}


def test_a_built_dataset_is_valid_by_them(workspace):
    folder = generate_dataset(workspace, "one", ["hook", "grasper"], {"train": 2, "test": 1}, channels=2).folder
    for name, file in {"Scene": "scenes", "QAPair": "qa", "Finding": "findings", "SourceFile": "files"}.items():
        lines = (folder / f"{file}.jsonl").read_bytes().splitlines()
        assert lines
        for line in lines:
            jsonschema.validate(json.loads(line), json.loads((SCHEMAS / f"{name}.json").read_bytes()))
    jsonschema.validate(
        *(json.loads(path.read_bytes()) for path in (folder / "manifest.json", SCHEMAS / "Manifest.json"))
    )
