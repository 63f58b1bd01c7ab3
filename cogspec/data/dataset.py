"""A typed graph together with its levels and observations."""

import hashlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from cogspec.data.cells import Domain, Layout
from cogspec.ir.primitives import Array
from cogspec.model.graph import Graph
from cogspec.spec.syntax import Syntax

if TYPE_CHECKING:
    from cogspec.data.table import Table


@dataclass(frozen=True)
class Observations:
    values: Array
    """One for each cell of the node, NaN if missing. A level is its index."""
    table: "Table | None" = None
    rows: Array = field(default_factory=lambda: np.zeros(0, dtype=int))
    """The table's row for each cell, or -1."""
    summaries: dict[Syntax, float] = field(default_factory=dict)
    """The values that `sd(x)` and the like had in the node's `observed`."""


@dataclass(frozen=True, eq=False)
class Dataset:
    graph: Graph
    layout: Layout
    observed: dict[str, Observations]
    notes: list[str]
    """What reading skipped or decided."""

    def domain(self, name: str) -> Domain:
        return self.layout.domain(self.graph.nodes[name].plates)

    def element(self, name: str, position: int) -> str:
        return self.domain(name).element(name, int(position))

    def describe_cell(self, name: str, position: int) -> str:
        """The element's name, with its row in the data if it has one."""
        found = self.observed.get(name)
        if found is None or found.table is None or found.rows[position] < 0:
            return self.element(name, position)
        return f"{self.element(name, position)} ({found.table.locate(int(found.rows[position]))})"

    def partly_observed(self) -> list[str]:
        """The stochastic nodes that have both data and cells to infer."""
        nodes = (node for node in self.graph.stochastic if node.is_observed)
        return [node.name for node in nodes if node.censoring or np.isnan(self.observed[node.name].values).any()]

    def digest(self) -> str:
        """Identifies the levels and values that the model reads, however their files were saved."""
        digest = hashlib.sha256()
        for name, levels in sorted(self.layout.levels.items()):
            digest.update(repr((name, levels.labels)).encode())
            for codes in (levels.codes, *levels.parents.values()):
                digest.update(codes.astype("<i8").tobytes())
        for name, found in sorted(self.observed.items()):
            # Adding zero turns -0.0 into 0.0.
            digest.update(name.encode() + np.nan_to_num(found.values + 0.0, nan=np.inf).astype("<f8").tobytes())
        return digest.hexdigest()
