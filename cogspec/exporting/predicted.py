"""The statements that complete each posterior draw: summed-out nodes are recovered, and pruned cells drawn forward."""

import math
from collections import ChainMap
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from cogspec.errors import blame
from cogspec.exporting.laws import is_listed
from cogspec.exporting.statements import Law, Statement
from cogspec.ir import shapes
from cogspec.ir.core import Op, as_op, as_truth, const, variable
from cogspec.ir.functions import equal, floor, log, maximum, where
from cogspec.ir.primitives import Array
from cogspec.ir.ranges import FINITE, Range
from cogspec.ir.recurrence import Unknown, solve
from cogspec.model import terms
from cogspec.model.distributions import continuous, counts, vectors
from cogspec.model.distributions.family import Family, Interval
from cogspec.model.distributions.scalar import UNBOUNDED, Scalar, contains, intersect
from cogspec.model.graph import Node
from cogspec.passes import densities, supports
from cogspec.passes.chains import Chains
from cogspec.passes.collapse import Summer
from cogspec.passes.compiler import Compiled
from cogspec.passes.enumeration import Enumeration
from cogspec.passes.parts import Part, parts_of
from cogspec.passes.sum_out import assemble
from cogspec.passes.thresholds import Threshold

_MOST_CANDIDATES = 1000
_IMPOSSIBLE = -1e300
"""A finite log weight, since a library cannot draw from a column whose weights are all zero."""


class _Undrawable(Exception):
    """The library has no way to draw this."""


def _chosen(table: Op, state: Op) -> Op:
    """For each column, the table's entry in the row that `state` gives."""
    rows = np.arange(table.shape[0])[:, None]
    if table.is_const and np.array_equal(table.value, table.value[0] + rows):
        return shapes.take(const(table.value[0]), np.arange(table.shape[1])) + state
    return shapes.sum_first(shapes.broadcast(where(equal(state, const(rows)), table, 0.0), table.shape))


class Prediction:
    """`values` has every stochastic node that can be completed, and `undrawable` the nodes that cannot."""

    def __init__(self, compiled: Compiled, families: Collection[str]) -> None:
        self._pruned, self._families, self._evidence = compiled.pruned, families, compiled.pruned.evidence
        self.values = dict(compiled.program.values)
        self.unknowns: dict[str, Op] = {}
        """The nodes that are completed here, without the cells that are data."""
        self.statements: list[Statement] = []
        self.undrawable: set[str] = set()
        self.lowerer = self._evidence.lowerer(ChainMap(self.values))
        self.lowerer.forward = True
        for found in compiled.sums:
            try:
                self._recover(found) if isinstance(found, Enumeration) else self._redraw(found)
            except _Undrawable:
                self.undrawable.update(found.nodes)
        for node in compiled.dataset.graph.stochastic:
            try:
                with blame(node.position, node.name):
                    self._draw_forward(node)
            except _Undrawable:
                self.undrawable.add(node.name)

    def _sample(self, node: str, law: Law, size: int, bounds: Range = FINITE, remark: str = "") -> Op:
        site = variable(f"{node}.drawn{len(self.statements)}", (size,), bounds)
        suffix = "state" if law.family == "Categorical" else "drawn"
        self.statements.append(Statement("sample", node, suffix, site, law, remark))
        return site

    def _state(self, node: str, log_weights: Op, remark: str = "") -> Op:
        """A row of the weights for each column."""
        states, columns = log_weights.shape
        return self._sample(node, Law("Categorical", {"logits": log_weights}), columns, (0, states - 1), remark)

    def _complete(self, name: str, pieces: list[Op], cells: list[Array]) -> None:
        size, known = self._evidence.dataset.domain(name).size, self._evidence.known.get(name)
        pieces = [shapes.flat(piece, own.shape) for piece, own in zip(pieces, cells, strict=True)]
        drawn, places = shapes.concat(pieces), np.concatenate(cells)
        self.values[name] = assemble(drawn, places, known, size)
        self.unknowns[name] = shapes.take(drawn, np.argsort(places))

    def _recover(self, found: Enumeration) -> None:
        """The outermost layer first, and each other one given those outside it."""
        remark = "Drawn from its posterior, given each draw of the rest."
        for depth, layer in reversed(list(enumerate(found.layers))):
            tables = replace(found, layers=found.layers[: depth + 1]).tables(self.values, Summer(collapse=False))
            state, states = self._state(layer.node, tables[-1], remark), layer.states
            if layer.chains and layer.cell_states:
                state, states = self._backward(layer.node, layer.chains, tables[-2], state), layer.cell_states
            value = _chosen(const(states.table[:, layer.cells]), shapes.take(state, layer.component))
            self._complete(layer.node, [value], [layer.cells])

    def _backward(self, node: str, chains: Chains, links: Op, last: Op) -> Op:
        """Each link's state, from its chain's last. An earlier state is drawn for every state that could follow it."""
        width, count = chains.width, chains.chain.size
        weights = maximum(shapes.reshape(links, (width, width * count)), _IMPOSSIBLE)
        earlier = shapes.reshape(self._state(node, weights), (width, count))
        remaining = chains.ends[chains.chain] - np.arange(count)
        following, own = np.arange(count) + (remaining > 0), variable("states", (count,))
        inherited = _chosen(
            shapes.broadcast(shapes.take(earlier, following), earlier.shape), shapes.take(own, following)
        )
        definition = where(const(remaining > 0), inherited, shapes.take(last, chains.chain))
        return solve([Unknown(own, shapes.broadcast(definition, (count,)), remaining, chains.chain)])[0]

    def _redraw(self, found: Threshold) -> None:
        prior = found.prior
        remark = "An interval between data values is drawn from its posterior, and then a point within it."
        state = self._state(prior.node.name, found.tables(self.values, Summer(collapse=False))[0], remark)
        within = _chosen(const(found.edges[:-1]), state), _chosen(const(found.edges[1:]), state)
        self._complete(prior.node.name, [self._draw(prior, prior.dist, within)], [prior.cells])

    def _draw_forward(self, node: Node) -> None:
        latent = self._pruned.latent.get(node.name, np.False_)
        censored, left = self._evidence.censored.get(node.name, np.False_), self._evidence.unknown(node.name) & ~latent
        parts = parts_of(self.lowerer, node, "latent", left & ~censored) if left.any() else []
        parts += parts_of(self.lowerer, node, "censored", left & censored) if left.any() else []
        if not parts:
            return
        pieces = [
            self._draw(part, part.dist, densities.limits(self.lowerer, part, part.frame(self.lowerer)))
            for part in parts
        ]
        cells = [part.cells for part in parts]
        if node.name in self.values:
            cells.append(np.flatnonzero(latent))
            pieces.append(shapes.take(self.values[node.name], cells[-1]))
        self._complete(node.name, pieces, cells)

    def _draw(self, part: Part, dist: terms.Term, within: Interval) -> Op:
        lowerer, frame = self.lowerer, part.frame(self.lowerer)
        if isinstance(dist, terms.Choose):
            condition = as_truth(lowerer.lower(dist.condition, frame))
            return where(condition, self._draw(part, dist.then, within), self._draw(part, dist.otherwise, within))
        if not isinstance(dist, terms.Draw) or part.node.joint_plates:
            raise _Undrawable
        if dist.family is vectors.CATEGORICAL:
            wide, real = frame.across(dist.over[0], lowerer.layout.plates[dist.over[0]].ancestors)
            weights = where(const(real), log(lowerer.lower(dist.arguments["p"], wide)), -math.inf)
            valid = as_truth(lowerer.lower(dist.arguments["valid"], frame))
            return self._one_of(part, wide.coordinates[dist.over[0]], weights, valid)
        assert isinstance(dist.family, Family)
        scalar = densities.scalar_at(lowerer, part.node, dist, frame)
        if dist.family in (continuous.UNIFORM, counts.DISCRETE_UNIFORM):
            return self._uniform(part, scalar, within)
        if all(bound is None for bound in (*within, *scalar.truncation)) and is_listed(dist, self._families):
            return self._if_valid(part, scalar.valid, dist.family.name, vars(scalar.p))
        low, high = supports.extent(intersect(scalar.support, within))
        if not dist.family.discrete or not high - low < _MOST_CANDIDATES:
            raise _Undrawable
        candidates = np.arange(math.ceil(low), math.floor(high) + 1.0)[:, None]
        density = replace(scalar, truncation=UNBOUNDED).log_density(const(candidates))
        is_inside = contains(intersect(scalar.truncation, within), const(candidates))
        return self._one_of(part, candidates, where(is_inside, density, -math.inf), scalar.valid)

    def _uniform(self, part: Part, scalar: Scalar, within: Interval) -> Op:
        lower, upper = intersect(scalar.support, within)
        assert lower is not None and upper is not None
        if scalar.family.discrete:
            lower, upper = -floor(-lower), floor(upper) + 1
        unit = Law("Uniform", {"lower": as_op(0.0), "upper": as_op(1.0)})
        x = lower + (upper - lower) * self._sample(part.node.name, unit, part.count, (0, 1))
        return where(scalar.valid, floor(x) if scalar.family.discrete else x, math.nan)

    def _if_valid(self, part: Part, valid: Op, family: str, parameters: Mapping[str, Op]) -> Op:
        """An invalid argument gives NaN, as in cogspec. The library would raise, so it is given ones."""
        law = Law(family, {name: where(valid, value, 1.0) for name, value in parameters.items()})
        drawn = self._sample(part.node.name, law, part.count, self._evidence.placeholders[part.node.name].range)
        return where(valid, drawn, math.nan)

    def _one_of(self, part: Part, candidates: Array, log_weights: Op, valid: Op) -> Op:
        shape = (len(candidates), part.count)
        state = self._state(part.node.name, shapes.broadcast(where(valid, log_weights, 0.0), shape))
        return where(valid, _chosen(const(np.broadcast_to(candidates, shape)), state), math.nan)
