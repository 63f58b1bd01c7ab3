"""Sums out a node that is only ever compared with data, such as a change point.

The likelihood is constant between neighbouring data values. Each element has one value below its threshold and one
above, so running sums give every interval's likelihood in linear time.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cogspec.errors import InputError
from cogspec.ir import shapes
from cogspec.ir.core import Op, ancestry, const, variable, variables_of
from cogspec.ir.evaluate import evaluate
from cogspec.ir.functions import where
from cogspec.ir.primitives import MOVING, Array
from cogspec.ir.structure import components
from cogspec.model.distributions.family import Family
from cogspec.model.terms import Draw
from cogspec.passes import densities
from cogspec.passes.collapse import Summer
from cogspec.passes.lowering import Lowerer, States
from cogspec.passes.parts import Part
from cogspec.passes.prune import Pruned

_FAR = 1e15
"""Stands for infinity at the ends of the first and last intervals."""


@dataclass(frozen=True, eq=False)
class Threshold:
    pruned: Pruned
    prior: Part
    edges: Array
    """(intervals + 1, the prior's cells), ascending. Padding repeats the last edge."""
    slots: list[tuple[Part, Array]]
    """The factors, with each element's place among the inner edges."""

    @property
    def nodes(self) -> list[str]:
        return [self.prior.node.name]

    @property
    def parts(self) -> list[Part]:
        return [self.prior, *(part for part, _ in self.slots)]

    def tables(self, values: Mapping[str, Op], summer: Summer) -> list[Op]:
        """The log weight of each interval."""
        node, count, cells = self.prior.node, len(self.edges) - 2, self.prior.count
        sides = np.broadcast_to([[-_FAR], [_FAR]], (2, self.pruned.latent[node.name].size))
        lowerer = self.pruned.evidence.lowerer(values, {node.name: States("side of " + node.name, sides)})
        sums = const(np.zeros((2, count * cells)))
        for part, slots in self.slots:
            both = shapes.along(densities.log_density(lowerer, part, self.nodes), 2, 1)
            sums += summer.by_segment(both, slots, count * cells)
        sums, none = shapes.broadcast(sums, (2, count * cells)), const(np.zeros((1, cells)))
        grid = np.arange(count * cells).reshape(count, cells)
        passed = shapes.concat([none, shapes.cumsum_first(_at(shapes.row(sums, 1), grid))])
        ahead = shapes.concat([none, shapes.cumsum_first(_at(shapes.row(sums, 0), grid[::-1]))])
        ahead = _at(shapes.flat(ahead, ahead.shape), np.arange(ahead.size).reshape(ahead.shape)[::-1])
        return [self.log_masses(lowerer) + passed + ahead]

    def log_masses(self, lowerer: Lowerer) -> Op:
        """The prior's, for each interval. The two at the ends are open, whatever number stands for their edges."""
        assert isinstance(self.prior.dist, Draw)
        prior = densities.scalar_at(lowerer, self.prior.node, self.prior.dist, self.prior.frame(lowerer))
        starts, ends = self.edges[:-1], self.edges[1:]
        first, last = ends[0], np.where(starts < _FAR, starts, -_FAR).max(axis=0)
        masses = where(const(starts == -_FAR), prior.log_mass((None, const(first)), in_mixture=True), -math.inf)
        masses = where(const(starts == last), prior.log_mass((const(last), None), in_mixture=True), masses)
        is_inner = (starts > -_FAR) & (ends < _FAR)
        if is_inner.any():
            bounds = const(np.where(is_inner, starts, first)), const(np.where(is_inner, ends, first + 1))
            masses = where(const(is_inner), prior.log_mass(bounds, in_mixture=True), masses)
        return masses


def _at(vector: Op, index: Array) -> Op:
    return shapes.broadcast(shapes.take(vector, index), index.shape)


def as_threshold(pruned: Pruned, name: str) -> Threshold | None:
    priors = pruned.parts(name)
    prior = priors[0]
    is_plain = isinstance(prior.dist, Draw) and isinstance(prior.dist.family, Family)
    if len(priors) > 1 or not is_plain or prior.node.is_observed or prior.node.ordered:
        return None
    # Without the prior's range, which could settle a comparison that the two sides would then disagree on.
    source = variable(name, pruned.evidence.placeholders[name].shape)
    lowerer = pruned.evidence.lowerer(pruned.evidence.placeholders | {name: source})
    children = [part for part, op in pruned.densities.items() if part is not prior and name in variables_of(op)]
    try:
        factors = {part: shapes.broadcast(densities.log_density(lowerer, part), (part.count,)) for part in children}
    except InputError:
        return None
    comparisons = _comparisons(list(factors.values()), source)
    if not comparisons or name in pruned.evidence.dataset.graph.recurrent:
        return None
    labels = components(list(factors.values()), comparisons)
    found = np.full((2, 1 + max(int(labels[op].max()) for op in comparisons)), np.nan)
    places = {op: _crossings(op, source, prior.node.is_discrete) for op in comparisons}
    for op, place in places.items():
        found[:, labels[op].ravel()] = place
    is_single = all(np.array_equal(found[:, labels[op].ravel()], place) for op, place in places.items())
    if not is_single or not np.all(np.abs(found[1]) < _FAR) or any((labels[op] < 0).any() for op in factors.values()):
        return None
    distinct, which = np.unique(found, axis=1, return_inverse=True)
    columns = np.minimum(np.searchsorted(prior.cells, distinct[0]), prior.count - 1)
    ranks = np.arange(columns.size) - np.searchsorted(columns, columns)
    edges = np.full((int(ranks.max()) + 3, prior.count), _FAR)
    edges[0], edges[ranks + 1, columns] = -_FAR, distinct[1]
    if not np.isin(distinct[0], prior.cells).all() or (edges[1] == _FAR).any():
        return None
    slots = (ranks * prior.count + columns)[which.ravel()]
    threshold = Threshold(pruned, prior, edges, [(part, slots[labels[op]]) for part, op in factors.items()])
    try:
        threshold.log_masses(lowerer)
    except InputError:  # a sum of too many terms
        return None
    return threshold


def _comparisons(factors: list[Op], source: Op) -> list[Op]:
    """The comparisons of a linear function of the source with data, or none if it is used in any other way."""
    linear, comparisons = {source}, []
    for op in ancestry(factors):
        others = [arg for arg in op.args if arg not in linear]
        if len(others) == len(op.args):
            continue
        if len(others) != len(op.args) - 1 or not all(arg.is_const for arg in others):
            return []
        if op.name in ("lt", "le"):
            comparisons.append(op)
        elif op.name in (*MOVING, "add", "sub", "neg"):
            linear.add(op)
        else:
            return []
    return comparisons


def _crossings(comparison: Op, source: Op, is_discrete: bool) -> Array:
    """For each element, the cell of the source that it reads and the value at which it flips."""
    probes = np.stack([np.zeros(source.size), np.ones(source.size), np.arange(source.size)], axis=-1)
    gap = shapes.flat(comparison.args[0] - comparison.args[1], comparison.shape)
    at_zero, at_one, at_cell = evaluate(gap, {source.attrs[0]: probes}, 3).T
    slope = np.sign(at_one - at_zero)
    edge = -at_zero * slope
    if is_discrete:
        edge_is_above = (slope > 0) == (comparison.name == "lt")
        edge = np.where(edge_is_above, np.ceil(edge) - 0.5, np.floor(edge) + 0.5)
    return np.stack([np.rint((at_cell - at_zero) * slope), edge])
