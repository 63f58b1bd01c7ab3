"""The shape of a spec as a JSON Schema, which editors use for completion and help."""

from typing import Any

from cogspec.spec.schema import Document


def json_schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **Document.model_json_schema(),
        "title": "cogspec model",
        "anyOf": [{"required": ["nodes"]}, {"required": ["extends"]}],
    }
