"""A spec file, with everything that it extends, as one validated document."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cogspec.errors import InputError, Position, blame, suggest
from cogspec.spec.decoding import decode
from cogspec.spec.parser import parse
from cogspec.spec.schema import Document
from cogspec.spec.syntax import Syntax
from cogspec.spec.validation import validate
from cogspec.spec.yamlfile import MOST_BYTES, KeyPath, Places, read_yaml

MOST_ANCESTORS = 20
MOST_NODES = 500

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
    return _finish(_layer(text, name, folder, ()), name)


def _finish(layer: _Layer, stem: str) -> Spec:
    document = validate(layer.content, layer.places)
    if not 0 < len(document.nodes) <= MOST_NODES:
        message = f"a spec needs `nodes`, with 1 to {MOST_NODES} entries; this one has {len(document.nodes)}"
        raise InputError(message, layer.places.key("nodes"))
    return Spec(stem, layer.content, document, layer.places, layer.data_folder)


def _read_layer(path: Path, descendants: tuple[Path, ...]) -> _Layer:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file")
        with path.open("rb") as file:
            raw = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > MOST_BYTES:
        raise InputError(f"{path} is larger than {MOST_BYTES:,} bytes", hint="keep large data in a file of their own")
    if (text := decode(raw)) is None:
        raise InputError(f"{path} is not a text file")
    return _layer(text, str(path), path.parent, (*descendants, path))


def _layer(text: str, file: str, folder: Path, lineage: tuple[Path, ...]) -> _Layer:
    content, places = read_yaml(text, file)
    if not isinstance(content, dict):
        raise InputError("a spec is a mapping with the key `nodes`", places.value() or Position(file, 1, 1))
    document = validate(content, places)
    own = _Layer({k: v for k, v in content.items() if k not in ("extends", "remove")}, places, folder)
    if document.extends is None:
        if document.remove:
            raise InputError("remove drops inherited entries, and this spec extends nothing", places.key("remove"))
        return own
    base_path = folder / document.extends
    with blame(places.value("extends")):
        if os.path.realpath(base_path) in map(os.path.realpath, lineage) or len(lineage) > MOST_ANCESTORS:
            chain = " extends ".join(path.name for path in (*lineage, base_path))
            raise InputError(f"specs extend each other in a loop, or more than {MOST_ANCESTORS} deep: {chain}")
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
