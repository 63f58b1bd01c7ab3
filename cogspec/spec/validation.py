"""Pydantic's findings, reworded and placed in the file."""

from typing import Any

from pydantic import ValidationError

from cogspec.errors import InputError, Mistakes, suggest
from cogspec.spec import schema
from cogspec.spec.yamlfile import KeyPath, Places

_ENTRIES: dict[str, type[schema.Section]] = {
    "nodes": schema.NodeSpec,
    "plates": schema.PlateSpec,
    "distributions": schema.DistributionSpec,
    "hypotheses": schema.HypothesisSpec,
    "data": schema.Source,
    "sampling": schema.Sampling,
}
_PARTS: dict[str, type[schema.Section]] = {
    "truncated": schema.Bounds,
    "censored": schema.Censored,
    "support": schema.Support,
    "wide": schema.Wide,
}
_SYNONYMS = {"prior": "dist", "distribution": "dist", "likelihood": "dist", "min": "lower", "max": "upper"}
_WANTED = {
    "string_type": "text or a number",
    "dict_type": "a mapping of `key: value` lines",
    "model_type": "a mapping of `key: value` lines",
    "list_type": "a list, such as [a, b]",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "bool_parsing": "true or false",
}


def validate(content: Any, places: Places) -> schema.Document:
    try:
        return schema.Document.model_validate(content)
    except ValidationError as error:
        mistakes = Mistakes()
        seen: set[KeyPath] = set()
        for finding in error.errors(include_input=False):
            path = _path_in(content, finding["loc"])
            # A union reports the same value once for each alternative.
            if path not in seen or finding["type"] == "missing":
                seen.add(path)
                mistakes.add(_reword(finding, path, places))
        mistakes.raise_any()
        raise


def _path_in(content: Any, location: KeyPath) -> KeyPath:
    """The steps of Pydantic's location that exist in the file; the others name validators and alternatives."""
    path: list[str | int] = []
    for step in location:
        steps = range(len(content)) if isinstance(content, list) else content if isinstance(content, dict) else ()
        if step in steps:
            content = content[step]
            path.append(step)
    return tuple(path)


def _reword(finding: Any, path: KeyPath, places: Places) -> InputError:
    node = str(path[1]) if len(path) > 1 and path[0] == "nodes" else None
    subject = ".".join(str(step) for step in path if isinstance(step, str)) or "the spec"
    if finding["type"] == "extra_forbidden":
        key, keys = str(path[-1]), list(_section_at(path[:-1]).model_fields)
        hint = suggest(_SYNONYMS.get(key, key), keys) or f"the keys here are {', '.join(keys)}"
        return InputError(f"unknown key {key}", places.key(*path), node=node, hint=hint)
    if finding["type"] == "missing":
        return InputError(f"{subject} needs the key {finding['loc'][-1]}", places.key(*path), node=node)
    wanted = _WANTED.get(finding["type"])
    message = f"{subject} must be {wanted}" if wanted else f"{subject} {finding['msg'].removeprefix('Input ')}"
    shorthand = "put `dist:`, `deterministic:` or `observed:` on the next line" if node and len(path) == 2 else None
    return InputError(message, places.value(*path), node=node, hint=shorthand)


def _section_at(path: KeyPath) -> type[schema.Section]:
    if not path:
        return schema.Document
    is_entry_name = len(path) == 2 and path[0] != "data"
    return _PARTS[str(path[-1])] if path[-1] in _PARTS and not is_entry_name else _ENTRIES[str(path[0])]
