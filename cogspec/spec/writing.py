"""A spec's keys back to YAML, laid out as a person would write them."""

from collections.abc import Mapping
from typing import Any

import yaml

from cogspec.spec.schema import Document
from cogspec.spec.yamlfile import KeyPath, plain_value

_WIDTH = 110
_SET_APART = ("plates", "nodes", "distributions", "hypotheses", "sampling")
_TAGS = yaml.resolver.BaseResolver


def spec_text(content: Mapping[str, Any]) -> str:
    sections = []
    for key in dict.fromkeys([*(key for key in Document.model_fields if key in content), *content]):
        # The base dumper resolves no YAML 1.1 words, so it adds no quotes round `no` or `0.5`.
        text = yaml.serialize(_node({key: content[key]}, ()), Dumper=yaml.BaseDumper, width=_WIDTH, allow_unicode=True)
        sections.append("\n" * (key in _SET_APART) + text)
    return "".join(sections).lstrip("\n")


def _node(value: Any, path: KeyPath) -> yaml.Node:
    if isinstance(value, dict):
        pairs = [(_node(key, ()), _node(item, (*path, key))) for key, item in value.items()]
        is_small = len(path) > 2 or (len(path) == 2 and path[0] == "plates")
        has_calls = any(isinstance(item, str) and "(" in item for item in value.values())
        return yaml.MappingNode(_TAGS.DEFAULT_MAPPING_TAG, pairs, flow_style=is_small and not has_calls)
    if isinstance(value, list):
        items = [_node(item, (*path, index)) for index, item in enumerate(value)]
        is_flat = not any(isinstance(item, dict) for item in value)
        return yaml.SequenceNode(_TAGS.DEFAULT_SEQUENCE_TAG, items, flow_style=is_flat)
    if not isinstance(value, str):
        return yaml.ScalarNode(_TAGS.DEFAULT_SCALAR_TAG, "null" if value is None else str(value).lower())
    is_long_prose = len(path) == 1 and len(f"{path[0]}: {value}") > _WIDTH
    style = '"' if plain_value(value) != value else ">" if is_long_prose else None
    return yaml.ScalarNode(_TAGS.DEFAULT_SCALAR_TAG, value, style=style)
