"""A sum over discrete nodes: its log weights, and drawing the nodes back from them.

Nodes that share a factor are summed one inside another. At each layer the cells fall into components that are
independent given the outer layers, and one axis lists the joint states of every component.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cogspec.ir import shapes
from cogspec.ir.core import Op, const
from cogspec.ir.functions import logsumexp_first
from cogspec.ir.primitives import Array, running_sum
from cogspec.passes import densities
from cogspec.passes.chains import Chains
from cogspec.passes.collapse import Summer
from cogspec.passes.lowering import States
from cogspec.passes.parts import Part
from cogspec.passes.prune import Pruned


@dataclass(frozen=True, eq=False)
class Layer:
    node: str
    cells: Array
    component: Array
    """For each of `cells`."""
    states: States
    counts: Array
    """How many of the states each component has. The rest are padding."""
    parts: list[tuple[Part, Array]]
    """The factors whose innermost latent cell is here, with each element's component."""
    inner: Array
    """For each component of the layer inside, the one here that holds it."""
    chains: Chains | None = None
    """If the components are the links of chains, which the forward algorithm then joins."""
    cell_states: States | None = None
    cell_parts: Sequence[tuple[Part, Array]] = ()
    """In chains, the factors that read one cell. They need only that cell's states, and not a link's."""


@dataclass(frozen=True, eq=False)
class Enumeration:
    pruned: Pruned
    layers: list[Layer]
    """Innermost first."""

    @property
    def nodes(self) -> list[str]:
        return [layer.node for layer in self.layers]

    @property
    def parts(self) -> list[Part]:
        return [part for layer in self.layers for part, _ in (*layer.parts, *layer.cell_parts)]

    def tables(self, values: Mapping[str, Op], summer: Summer) -> list[Op]:
        """For each layer, log weights of shape (its states, each outer layer's states, components).

        Chains have two: that of their links, and then that of their last cells.
        """
        others = {name: value for name, value in values.items() if name not in self.nodes}
        tables: list[Op] = []
        for depth, layer in enumerate(self.layers):
            inside = tables[-1] if tables else None
            table = self._table(depth, layer.states, layer.parts, inside, others, summer)
            if layer.chains and layer.cell_states:
                of_cells = self._table(depth, layer.cell_states, layer.cell_parts, None, others, summer)
                tables += layer.chains.forward(table, of_cells)
            else:
                tables.append(table)
        return tables

    def _table(
        self,
        depth: int,
        states: States,
        parts: Sequence[tuple[Part, Array]],
        inside: Op | None,
        values: Mapping[str, Op],
        summer: Summer,
    ) -> Op:
        layer, summed = self.layers[depth], self.nodes[depth:]
        outer, count = {each.node: each.states for each in self.layers[depth + 1 :]}, layer.counts.size
        lowerer = self.pruned.evidence.lowerer(values, {layer.node: states} | outer)
        numbers = np.arange(len(states.table)).reshape(-1, *(1,) * len(summed))
        table = const(np.where(numbers < layer.counts, 0.0, -math.inf))
        for part, component in parts:
            table += summer.by_segment(densities.log_density(lowerer, part, summed), component, count)
        if inside is not None:
            table += summer.by_segment(logsumexp_first(inside), layer.inner, count)
        padded = (1,) * (len(summed) + 1 - len(table.shape)) + table.shape
        return shapes.broadcast(table, (len(numbers), *padded[1:-1], count))

    def recover(self, tables: Sequence[Array], values: Mapping[str, Array], rng: np.random.Generator) -> None:
        """Draws the nodes into `values`, outermost first. The tables have a last axis of draws."""
        draws, pending = np.arange(values[self.nodes[0]].shape[-1]), list(tables)
        outer: list[Array] = []

        def next_table() -> Array:
            table = pending.pop()
            table = np.broadcast_to(table, (*table.shape[:-1], draws.size))
            given = [chosen * (size > 1) for chosen, size in zip(outer, table.shape[1:], strict=False)]
            return table[:, *given, np.arange(table.shape[-2])[:, None], draws] if outer else table

        for layer in reversed(self.layers):
            chosen = draw_index(next_table(), rng)
            if chains := layer.chains:
                outer = [states[chains.chain] for states in outer]
                pairs = next_table().reshape(chains.width, chains.width, -1, draws.size)
                chosen = chains.backward(draw_index(pairs, rng), chosen)
            values[layer.node][layer.cells] = layer.states.table[chosen[layer.component], layer.cells[:, None]]
            outer = [states[layer.inner] for states in (chosen, *outer)]


def draw_index(log_weights: Array, rng: np.random.Generator) -> Array:
    """An index along the first axis, for each position along the others."""
    with np.errstate(invalid="ignore"):
        running = running_sum(np.exp(log_weights - log_weights.max(axis=0)))
    return (running[:-1] < running[-1] * (1 - rng.random(running.shape[1:]))).sum(axis=0)
