"""Identifiers for users' names, and names for a model's data."""

import keyword
import unicodedata
from collections.abc import Iterable
from itertools import chain, count

from cogspec.ir.core import Op, fingerprint
from cogspec.model import terms
from cogspec.passes.frame import Frame
from cogspec.passes.lowering import Lowerer


class Names:
    """Gives out identifiers that are distinct as Python reads them, which merges such letters as ϕ and φ."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._reserved = {*keyword.kwlist, *reserved}
        self._taken = set(self._reserved)

    def is_free(self, name: str) -> bool:
        return name == _identifier(name) and name not in self._taken

    def claim(self, wish: str) -> str:
        stem = _identifier(wish)
        options = chain([f"{stem}_" if stem in self._reserved else stem], (f"{stem}_{n}" for n in count(2)))
        self._taken.add(name := next(filter(self.is_free, options)))
        return name

    def numbered(self, stem: str) -> str:
        return self.claim(next(filter(self.is_free, (f"{_identifier(stem).rstrip('_')}_{n}" for n in count(1)))))


def _identifier(text: str) -> str:
    """Double underscores at an end mean something to Python or to a library, so they go."""
    name = "".join(c if f"a{c}".isidentifier() else "_" for c in unicodedata.normalize("NFKC", text))
    name = name.strip("_") if name.startswith("__") or name.endswith("__") else name
    return name if name.isidentifier() else f"v_{name}" if name else "v"


class DataNamer(Lowerer):
    """Notes, while it lowers, which arrays are a node's data and which pick a plate's levels."""

    names: dict[object, str]

    def lower(self, term: terms.Term, frame: Frame) -> Op:
        op = super().lower(term, frame)
        if isinstance(term, terms.NodeValue) and op.is_const:
            self.names.setdefault(fingerprint(op.value), term.node)
        elif isinstance(term, terms.NodeValue) and op.name == "take" and op.args[0].name == "variable":
            plates = self.graph.nodes[op.args[0].attrs[0]].plates if op.args[0].attrs[0] in self.graph.nodes else ()
            self.names.setdefault(fingerprint(op.attrs[0]), "_".join([*plates, "index"]))
        return op
