"""Decides which discrete nodes can be summed out, and in what order: the largest innermost."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from cogspec.data import keys
from cogspec.ir import shapes
from cogspec.ir.core import Op, as_op, const, variable, variables_of
from cogspec.ir.primitives import Array
from cogspec.ir.structure import components
from cogspec.passes import densities, supports
from cogspec.passes.chains import Chains
from cogspec.passes.enumeration import Enumeration, Layer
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
