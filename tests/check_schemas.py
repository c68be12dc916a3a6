"""Checks a study's configs and rows against the schemas that `redteam schema` prints.

    python check_schemas.py REDTEAM STUDY

It prints the kinds of file that it found.
"""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import yaml

FILES = {
    "config": "configs/*.yaml",
    "run": "results/*/run.json",
    "response": "results/**/responses.jsonl",
    "verdict": "results/**/verdicts/*.jsonl",
    "seal": "results/*/seals.jsonl",
    "published": "results/*/published.jsonl",
}


def closed(schema):
    """A published schema allows the fields of later releases. This release must write none that it does not describe."""
    for definition in [schema, *schema.get("definitions", {}).values()]:
        if "properties" in definition:
            definition.setdefault("additionalProperties", False)
    return schema


def documents(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in text.split("\n") if line]
    return [yaml.safe_load(text) if path.suffix == ".yaml" else json.loads(text)]


redteam, study = sys.argv[1:]
for kind, pattern in FILES.items():
    schema = closed(json.loads(subprocess.check_output([redteam, "schema", kind])))
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    paths = [path for path in Path(study).glob(pattern) if path.name != "dataset_versions.yaml"]
    for path in paths:
        for document in documents(path):
            validator.validate(document)
    if paths:
        print(kind)
