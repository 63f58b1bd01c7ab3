"""A spec file, with everything that it extends, as one validated document."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cogspec.errors import InputError, Position, blame, suggest
from cogspec.spec.decoding import decode
from cogspec.spec.parser import parse
from cogspec.spec.schema import Document
from cogspec.spec.syntax import Syntax
from cogspec.spec.validation import validate
from cogspec.spec.writing import spec_text
from cogspec.spec.yamlfile import MOST_BYTES, KeyPath, Places, read_yaml

MOST_ANCESTORS = 20
MOST_NODES = 500

_OTHER_LANGUAGE = re.compile(r"(?:\s|(?:#|//).*)*+(?:model|data|parameters)\s*\{")
_REMOVABLE = ("nodes", "plates", "hypotheses")
_MERGED_BY_ENTRY = (*_REMOVABLE, "distributions", "sampling")


@dataclass(frozen=True)
class Spec:
    """A model description that has the right shape. It knows nothing of the data yet."""

    stem: str
    content: dict[str, Any]
    """The keys as written, with `extends` and `remove` applied."""
    document: Document
    places: Places
    data_folder: Path
    """What the data's paths are relative to."""
    misspelt: tuple[InputError, ...] = ()
    """Nodes' keys that `document` has as they were probably meant. Building the graph reports them."""

    @property
    def title(self) -> str:
        return self.document.name or self.stem

    def expression(self, text: str, *path: str | int) -> Syntax:
        """Parse `text`, which stands under the keys `path`."""
        return parse(text, self.places.value(*path))


@dataclass
class _Layer:
    content: dict[str, Any]
    places: Places
    data_folder: Path


def load_file(path: Path) -> Spec:
    return _finish(_read_layer(path, ()), path.stem)


def load_text(text: str, name: str = "spec", folder: Path = Path()) -> Spec:
    if len(text) > MOST_BYTES:
        raise _too_large(name)
    return _finish(_layer(text, name, folder, ()), name)


def load_content(content: object, name: str) -> Spec:
    """From a spec's keys as Python values."""
    try:
        return load_text(spec_text(json.loads(json.dumps(content))), name)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"a spec is a mapping of text, numbers, lists and mappings: {error}") from None


def _too_large(file: str) -> InputError:
    return InputError(f"{file} is larger than {MOST_BYTES:,} bytes", hint="keep large data in a file of their own")


def _finish(layer: _Layer, stem: str) -> Spec:
    document, misspelt = validate(layer.content, layer.places)
    if not document.nodes:
        raise InputError("a spec needs `nodes`, with at least one node", layer.places.key("nodes"))
    count = len(document.nodes) + sum(len(plate.inputs) for plate in document.plates.values())
    if count > MOST_NODES:
        message = f"the spec has {count:,} nodes, and the limit is {MOST_NODES}"
        raise InputError(message, layer.places.key("nodes"), hint="put nodes that are alike on a plate")
    return Spec(stem, layer.content, document, layer.places, layer.data_folder, tuple(misspelt))


def _read_layer(path: Path, descendants: tuple[Path, ...]) -> _Layer:
    try:
        if not path.exists():
            neighbours = os.listdir(path.parent) if path.parent.is_dir() else []
            raise InputError(f"there is no spec {path}", hint=suggest(path.name, neighbours))
        if not path.is_file():
            raise InputError(f"{path} is not a file")
        with path.open("rb") as file:
            raw = file.read(MOST_BYTES + 1)
        if len(raw) > MOST_BYTES:
            raise _too_large(str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if (text := decode(raw)) is None:
        raise InputError(f"{path} is not a text file")
    return _layer(text, str(path), path.parent, (*descendants, path))


def _layer(text: str, file: str, folder: Path, lineage: tuple[Path, ...]) -> _Layer:
    if _OTHER_LANGUAGE.match(text):
        hint = "`cogspec import` turns BUGS and JAGS code into a spec"
        raise InputError("this is BUGS, JAGS or Stan code, and a spec is YAML", Position(file, 1, 1), hint=hint)
    content, places = read_yaml(text, file)
    if not isinstance(content, dict):
        raise InputError("a spec is a mapping with the key `nodes`", places.value() or Position(file, 1, 1))
    # A section is left empty when all its entries are commented out.
    content = {key: value for key, value in content.items() if value is not None or key not in _MERGED_BY_ENTRY}
    document, _ = validate(content, places)
    own = _Layer({k: v for k, v in content.items() if k not in ("extends", "remove")}, places, folder)
    if document.extends is None:
        if document.remove:
            raise InputError("remove drops inherited entries, and this spec extends nothing", places.key("remove"))
        return own
    base_path = folder / document.extends
    with blame(places.value("extends")):
        if len(lineage) > MOST_ANCESTORS:
            raise InputError(f"specs extend each other more than {MOST_ANCESTORS} deep")
        if os.path.realpath(base_path) in map(os.path.realpath, lineage):
            chain = " extends ".join(path.name for path in (*lineage, base_path))
            raise InputError(f"specs extend each other in a loop: {chain}")
        base = _read_layer(base_path, lineage)
    with blame(places.value("remove")):
        _remove(base, document.remove)
    return _inherit(base, own)


def _remove(base: _Layer, names: list[str]) -> None:
    known = [name for section in _REMOVABLE for name in base.content.get(section, {})]
    for name in names:
        if name not in known:
            raise InputError(f"there is no inherited {name} to remove", hint=suggest(name, known))
        for section in _REMOVABLE:
            base.content.get(section, {}).pop(name, None)


def _inherit(base: _Layer, own: _Layer) -> _Layer:
    content = dict(base.content)
    replaced: set[KeyPath] = set()
    for key, value in own.content.items():
        if key in _MERGED_BY_ENTRY:
            content[key] = content.get(key, {}) | value
            replaced |= {(key, name) for name in value}
        else:
            content[key] = value
            replaced.add((key,))

    def inherited(places: dict[KeyPath, Position]) -> dict[KeyPath, Position]:
        return {path: place for path, place in places.items() if not replaced & {path[:1], path[:2]}}

    places = Places(inherited(base.places.values) | own.places.values, inherited(base.places.keys) | own.places.keys)
    return _Layer(content, places, own.data_folder if "data" in own.content else base.data_folder)
