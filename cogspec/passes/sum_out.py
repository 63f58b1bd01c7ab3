"""Sums discrete nodes out of the density, and draws them back afterwards.

Nodes that share a factor are summed one inside another, the largest innermost. At each layer the cells fall into
components that are independent given the outer layers, and one axis lists the joint states of every component.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cogspec.data import keys
from cogspec.ir import shapes
from cogspec.ir.core import Op, as_op, const, variable, variables_of
from cogspec.ir.functions import logsumexp_first
from cogspec.ir.primitives import Array
from cogspec.ir.structure import components
from cogspec.passes import densities, supports
from cogspec.passes.collapse import Summer
from cogspec.passes.lowering import States
from cogspec.passes.parts import Part
from cogspec.passes.prune import Pruned

MOST_JOINT_STATES = 4096
MOST_JOINT_WORK = 300_000
"""States times elements. Beyond this a gradient costs more than a sweep of Metropolis updates."""
MOST_WORK = 50_000_000
MOST_SLOWDOWN, FREE_WORK = 200, 3_000_000
"""Beyond the free work, a sum may cost this many times what the same factors cost with their values given."""
MOST_LAYERS = 20
"""Each layer is an axis, and array libraries allow only so many."""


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
        return [part for layer in self.layers for part, _ in layer.parts]

    def tables(self, values: Mapping[str, Op], summer: Summer) -> list[Op]:
        """For each layer, log weights of shape (its states, each outer layer's states, components)."""
        others = {name: value for name, value in values.items() if name not in self.nodes}
        tables: list[Op] = []
        for depth, layer in enumerate(self.layers):
            summed, count = self.nodes[depth:], layer.counts.size
            lowerer = self.pruned.evidence.lowerer(others, {each.node: each.states for each in self.layers[depth:]})
            numbers = np.arange(len(layer.states.table)).reshape(-1, *(1,) * len(summed))
            table = const(np.where(numbers < layer.counts, 0.0, -math.inf))
            for part, component in layer.parts:
                table += summer.by_segment(densities.log_density(lowerer, part, summed), component, count)
            if tables:
                table += summer.by_segment(logsumexp_first(tables[-1]), layer.inner, count)
            padded = (1,) * (len(summed) + 1 - len(table.shape)) + table.shape
            tables.append(shapes.broadcast(table, (len(numbers), *padded[1:-1], count)))
        return tables

    def recover(self, tables: Sequence[Array], values: Mapping[str, Array], rng: np.random.Generator) -> None:
        """Draws the nodes into `values`, outermost first. The tables have a last axis of draws."""
        draws = np.arange(values[self.nodes[0]].shape[-1])
        outer: list[Array] = []
        for layer, table in zip(reversed(self.layers), reversed(tables), strict=True):
            table = np.broadcast_to(table, (*table.shape[:-1], draws.size))
            if outer:
                given = [chosen * (size > 1) for chosen, size in zip(outer, table.shape[1:], strict=False)]
                table = table[:, *given, np.arange(layer.counts.size)[:, None], draws]
            chosen = draw_index(table, rng)
            values[layer.node][layer.cells] = layer.states.table[chosen[layer.component], layer.cells[:, None]]
            outer = [states[layer.inner] for states in (chosen, *outer)]


def draw_index(log_weights: Array, rng: np.random.Generator) -> Array:
    """An index along the first axis, for each position along the others."""
    with np.errstate(invalid="ignore"):
        running = np.cumsum(np.exp(log_weights - log_weights.max(axis=0)), axis=0)
    return (running[:-1] < running[-1] * (1 - rng.random(running.shape[1:]))).sum(axis=0)


def groups(pruned: Pruned, names: Sequence[str]) -> Iterator[list[str]]:
    """The nodes, gathered so that no factor involves two groups."""
    linked = [set(variables_of(density)).intersection(names) for density in pruned.densities.values()]
    pending = list(names)
    while pending:
        group = {pending[0]}
        while (wider := group.union(*(link for link in linked if link & group))) != group:
            group = wider
        yield [name for name in pending if name in group]
        pending = [name for name in pending if name not in group]


def latent_source(pruned: Pruned, name: str) -> tuple[Op, Op]:
    """A variable for the node's latent cells alone, and the whole node in terms of it."""
    whole, latent = pruned.evidence.placeholders[name], pruned.latent[name]
    source = variable(name, (int(latent.sum()),), whole.range)
    return source, assemble(source, np.flatnonzero(latent), pruned.evidence.known.get(name), latent.size)


def assemble(latent: Op, cells: Array, known: Array | None, size: int) -> Op:
    """A node's vector from its latent and known cells. The other cells repeat a value, and are never read."""
    index = np.zeros(size, dtype=np.int64)
    index[cells] = np.arange(cells.size)
    if known is not None and (present := np.flatnonzero(~np.isnan(known))).size:
        distinct, places = np.unique(known[present], return_inverse=True)
        index[present] = cells.size + places
        latent = shapes.concat([latent, const(distinct)])
    return shapes.broadcast(shapes.take(latent, index), (size,))


def enumerate_group(pruned: Pruned, names: Sequence[str]) -> tuple[Enumeration, dict[Part, Array]] | None:
    """The sum, and for each factor the elements that it leaves alone. None if it is too large."""
    nodes = pruned.evidence.dataset.graph.nodes
    if len(names) > MOST_LAYERS or any(nodes[name].joint_plates for name in names):
        return None
    ranges = {name: _value_ranges(pruned, name) for name in names}
    order = sorted(names, key=lambda name: -float(np.log(ranges[name][1]).sum()))
    sources = {name: latent_source(pruned, name) for name in order}
    lowerer = pruned.evidence.lowerer(pruned.evidence.placeholders | {name: sources[name][1] for name in order})
    factors = {
        part: shapes.broadcast(as_op(densities.log_density(lowerer, part)), (part.count,))
        for part, density in pruned.densities.items()
        if variables_of(density).keys() & set(names)
    }
    left = {part: np.ones(part.count, dtype=bool) for part in factors}
    layers: list[Layer] = []
    inside: dict[Op, Array] = {}
    is_joint = False
    most_work = min(MOST_WORK, max(FREE_WORK, MOST_SLOWDOWN * sum(part.cells.size for part in factors)))
    for depth, name in enumerate(order):
        reached = [sources[inner][0] for inner in order[: depth + 1]]
        labels = components(list(factors.values()), reached)
        count = 1 + max(int(labels[source].max()) for source in reached)
        component, (least, sizes) = labels[reached[-1]], ranges[name]
        log_counts = np.bincount(component, np.log(sizes), count)
        is_shared = bool(np.bincount(component[sizes > 1], minlength=1).max() > 1)
        is_joint |= is_shared
        most = MOST_JOINT_STATES if is_shared else most_work / pruned.latent[name].size
        if not log_counts.max() < math.log(most + 0.5):
            return None
        inner = np.zeros(layers[-1].counts.size if layers else 0, dtype=np.int64)
        for source in reached[:-1]:
            inner[inside[source]] = labels[source]
        parts = []
        for part, factor in factors.items():
            if (chosen := left[part] & (labels[factor] >= 0)).any():
                parts.append((part.only(chosen), labels[factor][chosen]))
                left[part] &= ~chosen
        counts, cells = np.rint(np.exp(log_counts)).astype(np.int64), np.flatnonzero(pruned.latent[name])
        states = _states(pruned, name, cells, component, least, sizes.astype(np.int64), int(counts.max()))
        layers.append(Layer(name, cells, component, states, counts, parts, inner))
        inside = labels
    if _work(pruned, layers) > (MOST_JOINT_WORK if is_joint else most_work):
        return None
    return Enumeration(pruned, layers), left


def _value_ranges(pruned: Pruned, name: str) -> tuple[Array, Array]:
    least, sizes = np.zeros((2, pruned.latent[name].size))
    for part in pruned.parts(name):
        least[part.cells], sizes[part.cells] = supports.candidates(pruned.evidence.lowerer(), part)
    return least[pruned.latent[name]], sizes[pruned.latent[name]]


def _states(
    pruned: Pruned, name: str, cells: Array, component: Array, least: Array, sizes: Array, count: int
) -> States:
    """A state's number, written in mixed radix, has one digit for each cell of the component."""
    strides, running = np.ones(cells.size, dtype=np.int64), np.ones(int(component.max()) + 1, dtype=np.int64)
    varying = np.flatnonzero(sizes > 1)
    ranks = keys.ranks_within(component[varying])
    for rank in range(int(ranks.max(initial=-1)) + 1):
        now = varying[ranks == rank]
        strides[now] = running[component[now]]
        running[component[now]] *= sizes[now]
    table = np.tile(pruned.evidence.known.get(name, np.full(pruned.latent[name].size, np.nan)), (count, 1))
    table[:, cells] = least + np.arange(count)[:, None] // strides % sizes
    return States(f"state of {name}", table)


def _work(pruned: Pruned, layers: list[Layer]) -> float:
    sizes = {layer.node: len(layer.states.table) for layer in layers}
    graph = pruned.evidence.dataset.graph
    involved: set[str] = set()
    work = 0.0
    for layer in layers:
        for part, _ in layer.parts:
            used = (graph.sources(*part.node.terms) | {part.node.name}).intersection(sizes)
            work += part.cells.size * math.prod(sizes[name] for name in used)
            involved |= used
        work += layer.counts.size * math.prod(sizes[name] for name in involved.intersection(sizes))
        del sizes[layer.node]
    return work
