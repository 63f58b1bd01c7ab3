"""A finished fit: its draws, and the record of how they were made."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from cogspec.analysis.summary import Row, summarise, with_probabilities
from cogspec.data.dataset import Dataset
from cogspec.errors import InputError, suggest
from cogspec.inference.completer import Cells, predicted
from cogspec.inference.completion import posterior_completer
from cogspec.inference.groups import Group
from cogspec.ir.primitives import Array
from cogspec.passes.compiler import Compiled, compile_model

FORMAT_VERSION = 1
MOST_LISTED_CELLS = 200

_FEWEST_SUMMARISED = 100
"""Draws. A node that is thinned below this has no rows in the summary."""


@dataclass(frozen=True)
class Record:
    """The contents of run.json."""

    name: str
    spec: dict[str, Any]
    data_hash: str
    backend: str
    seed: int
    chains: int
    draws: int
    warmup: int
    target_accept: float
    versions: dict[str, str]
    converged: bool
    finished: bool
    verdict: str
    divergences: int
    unidentified: list[str]
    notes: list[str]
    seconds: float
    compile_seconds: float
    hypotheses: dict[str, dict[str, Any]] = field(default_factory=dict)
    data_summaries: dict[str, list[float | None]] = field(default_factory=dict)
    """For each node, the values that `sd(x)` and the like had in its `observed`, in the order written."""
    rank_probabilities: dict[str, dict[str, float]] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True, eq=False)
class Results:
    dataset: Dataset
    record: Record
    groups: dict[str, Group]
    """posterior, posterior_thinned, posterior_predictive, prior and prior_predictive."""
    constants: dict[str, Array]
    """The deterministic nodes that the data settle."""
    stats: dict[str, Array]
    """lp, diverging and n_steps, each (chains, draws)."""
    positions: Array
    """The sampler's own coordinates, (chains, draws, size). Only the release that made them can interpret them."""
    tuning: dict[str, Array]
    sampled: Compiled | None = field(default=None, repr=False)
    """What the sampler ran. Results that are read from a folder have none."""

    @property
    def converged(self) -> bool:
        return self.record.converged

    @cached_property
    def compiled(self) -> Compiled:
        return self.sampled or compile_model(self.dataset)

    @cached_property
    def rows(self) -> list[Row]:
        """The summary. Sampled and computed nodes come in the order of the model."""
        rows = []
        for name in self.dataset.graph.nodes:
            for group in (self.groups["posterior"], self.groups["posterior_thinned"]):
                is_thin = group.draws.size < self.record.draws and group.chains * group.draws.size < _FEWEST_SUMMARISED
                if name in group.nodes and not is_thin:
                    rows += summarise(self.dataset, group, name, withhold=name in self.record.unidentified)
        weighed = self.record.rank_probabilities
        return [with_probabilities(row, weighed[row.name]) if row.name in weighed else row for row in rows]

    @cached_property
    def parameters(self) -> dict[str, dict[str, Any]]:
        """The summary by element name, for the nodes of up to 200 cells."""
        listed = {n for n, cells in self.groups["posterior"].nodes.items() if cells.positions.size <= MOST_LISTED_CELLS}
        return {row.name: row.as_json() for row in self.rows if row.node in listed}

    def cells(self, name: str, predict: bool = False) -> Cells:
        """Every draw of all the node's cells, computed afresh if it was not stored so.

        With `predict`, an observed node is drawn again given its parents.
        """
        nodes, stored = self.dataset.graph.nodes, self.groups["posterior"].nodes
        if name not in nodes:
            raise InputError(f"there is no node {name}", hint=suggest(name, nodes))
        count, size = self.record.chains * self.record.draws, self.dataset.domain(name).size
        if nodes[name].is_input:
            return Cells(np.arange(size), np.broadcast_to(self.dataset.observed[name].values[:, None], (size, count)))
        key = predicted(name) if predict and nodes[name].is_observed else name
        if key in stored and stored[key].positions.size == size:
            return stored[key]
        rng = np.random.default_rng([self.record.seed, 1])
        return posterior_completer(self.compiled).complete(stored, count, {key: np.arange(size)}, rng)[key]
