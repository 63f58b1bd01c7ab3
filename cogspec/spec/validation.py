"""Pydantic's findings, reworded and placed in the file."""

import copy
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from pydantic import ValidationError

from cogspec.errors import InputError, Mistakes, nearest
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
_SYNONYMS = {
    **dict.fromkeys(["prior", "distribution", "likelihood"], "dist"),
    **dict.fromkeys(["formula", "expression", "expr", "equation", "value"], "deterministic"),
    **dict.fromkeys(["min", "low"], "lower"),
    **dict.fromkeys(["max", "high"], "upper"),
    **dict.fromkeys(["dims", "shape"], "plates"),
    **dict.fromkeys(["variables", "parameters", "model"], "nodes"),
    **dict.fromkeys(["burnin", "tune"], "warmup"),
    **dict.fromkeys(["samples", "iterations"], "draws"),
    "bounds": "truncated",
    "data": "observed",
    "levels": "labels",
    "path": "file",
    "filter": "where",
}
_WANTED = {
    "string_type": "text or a number",
    "dict_type": "a mapping of `key: value` lines",
    "model_type": "a mapping of `key: value` lines",
    "list_type": "a list, such as [a, b]",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "float_parsing": "a number",
    "float_type": "a number",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
}
_BOUNDS = {
    "less_than": "below",
    "less_than_equal": "at most",
    "greater_than": "above",
    "greater_than_equal": "at least",
}


def validate(content: Any, places: Places) -> tuple[schema.Document, list[InputError]]:
    """The document, and the misspelt keys of its nodes.

    Those keys are read as they were probably meant, so that the mistakes in expressions can be reported with them.
    """
    try:
        return schema.Document.model_validate(content), []
    except ValidationError as error:
        findings = error.errors(include_input=False)
    # A union reports the same value once for each alternative, of which the first is the usual one.
    located: dict[tuple[KeyPath, object], Any] = {}
    for finding in findings:
        absent_key = finding["type"] == "missing" and finding["loc"][-1]
        located.setdefault((_path_in(content, finding["loc"]), absent_key), finding)
    parents = {path[:length] for path, _ in located for length in range(len(path))}
    mended, mistakes, misspelt = copy.deepcopy(content), Mistakes(), []
    for (path, _), finding in located.items():
        if finding["type"] == "missing" or path not in parents:
            mistakes.add(reworded := _reword(finding, path, content, places))
            if finding["type"] == "extra_forbidden" and _respell(mended, path, places):
                misspelt.append(reworded)
    if len(misspelt) == len(located):
        with suppress(ValidationError):
            return schema.Document.model_validate(mended), misspelt
    mistakes.raise_any()
    raise AssertionError("a failed validation has at least one finding")


def _meant(path: KeyPath) -> str | None:
    key, keys = str(path[-1]), _section_at(path[:-1]).model_fields
    return _SYNONYMS[key] if _SYNONYMS.get(key) in keys else nearest(key, keys)


def _respell(content: Any, path: KeyPath, places: Places) -> bool:
    if len(path) != 3 or path[0] != "nodes" or not (key := _meant(path)) or key in content["nodes"][path[1]]:
        return False
    entry = content["nodes"][path[1]]
    entry[key] = entry.pop(path[2])
    places.values[*path[:2], key] = places.values[path]
    return True


def _path_in(content: Any, location: KeyPath) -> KeyPath:
    """The steps of Pydantic's location that exist in the file; the others name validators and alternatives."""
    path: list[str | int] = []
    for step in location:
        steps = range(len(content)) if isinstance(content, list) else content if isinstance(content, dict) else ()
        if step in steps:
            content = content[step]
            path.append(step)
    return tuple(path)


def _reword(finding: Any, path: KeyPath, content: Any, places: Places) -> InputError:
    node = str(path[1]) if len(path) > 1 and path[0] == "nodes" else None
    steps = [step for step in (path[2:] if node else path) if isinstance(step, str)]
    subject = ".".join(steps) or ("it" if node else "the spec")
    if path and isinstance(path[-1], int):
        subject = f"each item of {subject}"
    if finding["type"] == "extra_forbidden":
        keys = ", ".join(_section_at(path[:-1]).model_fields)
        hint = f"did you mean {meant}?" if (meant := _meant(path)) else f"the keys here are {keys}"
        return InputError(f"unknown key {path[-1]}", places.key(*path), node=node, hint=hint)
    if finding["type"] == "missing":
        return InputError(f"{subject} needs the key {finding['loc'][-1]}", places.key(*path), node=node)
    if finding["type"] in _BOUNDS:
        wanted = f"{_BOUNDS[finding['type']]} {next(iter(finding['ctx'].values())):,}"
    else:
        wanted = _WANTED.get(finding["type"], "")
    message = f"{subject} must be {wanted}" if wanted else f"{subject}: {finding['msg'].lower()}"
    return InputError(message, places.value(*path), node=node, hint=_shape_hint(path, reduce(getitem, path, content)))


def _shape_hint(path: KeyPath, value: Any) -> str | None:
    match path, value:
        case ("nodes",), _:
            return "write each node's name and a colon, and under it, indented, its dist:, deterministic: or observed:"
        case ("nodes", _), _:
            return "put `dist:`, `deterministic:` or `observed:` on the next line, indented"
        case ("plates",), list() | str():
            return "write each plate on a line of its own, with a colon after its name"
        case ("plates", _), int():
            return f"write {{size: {value}}}"
        case ("plates", _), list():
            return "write {labels: [...]}"
        case ("hypotheses", _), str():
            return "say which side it is, as in {h0: delta == 0}"
        case (*_, "truncated" | "support"), _:
            return "write {lower: ..., upper: ...}, with either or both"
        case (*_, int()), None:
            return 'for the word null, put quotes round it: "null"'
    return None


def _section_at(path: KeyPath) -> type[schema.Section]:
    if not path:
        return schema.Document
    is_entry_name = len(path) == 2 and path[0] != "data"
    return _PARTS[str(path[-1])] if path[-1] in _PARTS and not is_entry_name else _ENTRIES[str(path[0])]
