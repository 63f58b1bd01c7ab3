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
from cogspec.ir.primitives import Array, running_sum
from cogspec.ir.structure import components
from cogspec.passes import densities, supports
from cogspec.passes.chains import Chains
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
MOST_CHAIN_STATES = 64
"""Up to this many joint states, listing them is quicker than the forward algorithm."""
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
    graph = pruned.evidence.dataset.graph
    if len(names) > MOST_LAYERS or any(graph.nodes[name].joint_plates for name in names):
        return None
    ranges = {name: _value_ranges(pruned, name) for name in names}

    def weight(name: str) -> float:
        """A chain goes outside the other nodes on its trials, which are independent once it is given."""
        sizes = ranges[name][1]
        return 0.5 * sizes.size if name in graph.recurrent else float(np.log(sizes).sum())

    order = sorted(names, key=lambda name: -weight(name))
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
    is_joint, inner_count = False, 0
    most_work = min(MOST_WORK, max(FREE_WORK, MOST_SLOWDOWN * sum(part.cells.size for part in factors)))
    for depth, name in enumerate(order):
        reached = [sources[inner][0] for inner in order[: depth + 1]]
        labels = components(list(factors.values()), reached)
        count = 1 + max(int(labels[source].max()) for source in reached)
        component, (least, sizes) = labels[reached[-1]], ranges[name]
        inner = np.zeros(inner_count, dtype=np.int64)
        for source in reached[:-1]:
            inner[inside[source]] = labels[source]
        chosen = {part: left[part] & (labels[factor] >= 0) for part, factor in factors.items()}
        left = {part: left[part] & ~chosen[part] for part in factors}
        cells, log_counts = np.flatnonzero(pruned.latent[name]), np.bincount(component, np.log(sizes), count)
        is_shared = bool(np.bincount(component[sizes > 1], minlength=1).max() > 1)
        is_long = is_shared and log_counts.max() > math.log(MOST_CHAIN_STATES + 0.5)
        layer = None
        if is_long and sizes.max() ** 2 * sizes.size <= most_work:
            chains = Chains.through(component, sizes, count)
            held = {factor: inside[factor] for factor in factors.values() if inside}
            if found := chains.links_of(list(factors.values()), reached[-1], held, inner):
                layer = _chain_layer(pruned, name, chains, least, found, factors, chosen)
        if layer is None:
            is_joint |= is_shared
            if not log_counts.max() < math.log(0.5 + (MOST_JOINT_STATES if is_shared else most_work / cells.size)):
                return None
            counts = np.rint(np.exp(log_counts)).astype(np.int64)
            states = _states(pruned, name, least + _digits(component, sizes.astype(np.int64), int(counts.max())))
            layer = Layer(name, cells, component, states, counts, _placed(factors, chosen, labels), inner)
        layers.append(layer)
        inside, inner_count = labels, count
    if _work(pruned, layers) > (MOST_JOINT_WORK if is_joint else most_work):
        return None
    return Enumeration(pruned, layers), left


def _placed(
    factors: Mapping[Part, Op], chosen: Mapping[Part, Array], labels: Mapping[Op, Array]
) -> list[tuple[Part, Array]]:
    return [(part.only(own), labels[factors[part]][own]) for part, own in chosen.items() if own.any()]


def _chain_layer(
    pruned: Pruned,
    name: str,
    chains: Chains,
    least: Array,
    found: tuple[dict[Op, Array], dict[Op, Array], Array],
    factors: Mapping[Part, Op],
    chosen: Mapping[Part, Array],
) -> Layer:
    links, is_pair, inner = found
    # A part stays whole, so that a chain's first cell costs no second copy of its density.
    paired = {part: own for part, own in chosen.items() if is_pair[factors[part]][own].any()}
    single = {part: own for part, own in chosen.items() if part not in paired}
    sizes, counts = chains.sizes[chains.link_of_cell], np.full(chains.chain.size, chains.width**2)
    states, cell_states = (
        _states(pruned, name, least + digits % sizes) for digits in (chains.digits(), np.arange(chains.width)[:, None])
    )
    cells, (parts, cell_parts) = (
        np.flatnonzero(pruned.latent[name]),
        (_placed(factors, own, links) for own in (paired, single)),
    )
    return Layer(name, cells, chains.link_of_cell, states, counts, parts, inner, chains, cell_states, cell_parts)


def _value_ranges(pruned: Pruned, name: str) -> tuple[Array, Array]:
    least, sizes = np.zeros((2, pruned.latent[name].size))
    for part in pruned.parts(name):
        least[part.cells], sizes[part.cells] = supports.candidates(pruned.evidence.lowerer(), part)
    return least[pruned.latent[name]], sizes[pruned.latent[name]]


def _digits(component: Array, sizes: Array, count: int) -> Array:
    """A state's number, written in mixed radix, has one digit for each cell of the component."""
    strides, running = np.ones(sizes.size, dtype=np.int64), np.ones(int(component.max()) + 1, dtype=np.int64)
    varying = np.flatnonzero(sizes > 1)
    ranks = keys.ranks_within(component[varying])
    for rank in range(int(ranks.max(initial=-1)) + 1):
        now = varying[ranks == rank]
        strides[now] = running[component[now]]
        running[component[now]] *= sizes[now]
    return np.arange(count)[:, None] // strides % sizes


def _states(pruned: Pruned, name: str, of_latent_cells: Array) -> States:
    known = pruned.evidence.known.get(name, np.full(pruned.latent[name].size, np.nan))
    table = np.tile(known, (len(of_latent_cells), 1))
    table[:, pruned.latent[name]] = of_latent_cells
    return States(f"state of {name}", table)


def _work(pruned: Pruned, layers: list[Layer]) -> float:
    sizes = {layer.node: len(layer.states.table) for layer in layers}
    graph = pruned.evidence.dataset.graph
    involved: set[str] = set()
    work = 0.0
    for layer in layers:
        for part, _ in (*layer.parts, *layer.cell_parts):
            used = (graph.sources(*part.node.terms) | {part.node.name}).intersection(sizes)
            work += part.cells.size * math.prod(sizes[name] for name in used)
            involved |= used
        work += layer.counts.size * math.prod(sizes[name] for name in involved.intersection(sizes))
        del sizes[layer.node]
    return work
