"""The posterior in the sampler's coordinates, split into the blocks that are independent of each other."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from cogspec.analysis.evidence.bridge import bridge, split
from cogspec.analysis.evidence.estimate import AIM, Estimate, Unknown
from cogspec.analysis.evidence.particles import MissedMode, finds_other_mode, stirred
from cogspec.ir import shapes
from cogspec.ir.core import Op, ancestry, as_op, const, variable, variables_of
from cogspec.ir.evaluate import Evaluator
from cogspec.ir.functions import LOG_SQRT_2PI
from cogspec.ir.primitives import Array
from cogspec.ir.structure import components, restrict
from cogspec.passes.compiler import Compiled
from cogspec.passes.program import Tuning

type Function = Callable[[Array], list[Array]]
"""From points, (coordinates, count), to the values of some scalar operations."""

_WORK = 2e9
"""The array elements that one integral may compute."""
_FEWEST_POINTS, _MOST_POINTS = 4000, 300_000
_MOST_DRAWS = 40_000
_MOST_SEARCHED = 12
"""Coordinates. Beyond this, a search for missed modes would seldom find one."""


def thinned(draws: Array) -> Array:
    """Along the second axis. A run only gets this long by mixing slowly, so little is lost."""
    return draws[:, :: 1 + (len(draws) * draws.shape[1] - 1) // _MOST_DRAWS]


def function_of(ops: Sequence[Op], name: str) -> Function:
    evaluator = Evaluator([shapes.reshape(op, ()) for op in ops])
    return lambda points: evaluator({name: points}, points.shape[1])


def scalar_of(op: Op, name: str) -> Callable[[Array], Array]:
    compute = function_of([op], name)
    return lambda points: compute(points)[0]


def narrowed(op: Op) -> Op:
    """A single number, with whatever it does not read left out of its computation."""
    return restrict(shapes.reshape(op, (1,)), np.zeros(1, dtype=int))


def elements_read(op: Op, sources: Sequence[Op]) -> Array:
    """A mask over the sources, end to end."""
    labels = components([op], sources)
    return np.concatenate([np.zeros(0, bool), *(np.isin(labels[source], labels[op]) for source in sources)])


def _summands(total: Op) -> Iterator[Op]:
    """Vectors whose elements add up to the total."""
    pending = [total]
    while pending:
        op = pending.pop()
        if op.size == 1 and op.name in ("add", "reshape", "sum"):
            pending += op.args
        else:
            yield shapes.flat(op, op.shape)


class Space:
    def __init__(self, compiled: Compiled, positions: Array, tuning: Tuning, rng: np.random.Generator) -> None:
        self.compiled, self.positions, self.tuning, self.rng = compiled, thinned(positions), tuning, rng
        program = compiled.program
        self.variables = variables_of(program.log_density, *program.values.values())
        self.sites = [self.variables[name] for name in program.slices]
        self.terms = list(_summands(program.log_density))
        ties = [shapes.sum_first(shapes.reshape(w.held.site, w.held.start.shape)) for w in compiled.walks]
        self.labels = components([*self.terms, *ties], self.sites)
        self.owners = np.concatenate([np.zeros(0, int), *(self.labels[site] for site in self.sites)])
        self._blocks: dict[tuple[int, ...], Block] = {}

    def block(self, labels: Sequence[int] | Array) -> "Block":
        """The union of these blocks. The label -1 stands for the constant terms."""
        key = tuple(np.unique(labels).tolist())
        if key not in self._blocks:
            self._blocks[key] = Block(self, key)
        return self._blocks[key]

    def around(self, ops: Sequence[Op]) -> "Block":
        """The least block that holds all that the operations read."""
        return self.block(np.concatenate([self.owners[elements_read(op, self.sites)] for op in ops]))

    @property
    def whole(self) -> "Block":
        return self.block([-1, *self.owners])


class Block:
    """Discrete sites are spread out into continuous ones with the same integral, so that one method serves all."""

    def __init__(self, space: Space, labels: tuple[int, ...]) -> None:
        self.space, self.labels = space, labels
        sizes = np.repeat(*[np.array([site.size for site in space.sites], dtype=int)] * 2)
        members = np.flatnonzero(np.isin(space.owners, labels))
        self.coordinates = members[np.argsort(sizes[members], kind="stable")]
        """Those of small sites come first, since they tend to shape the others."""
        self.size = members.size
        self.rows = np.full(space.owners.size, -1)
        self.rows[self.coordinates] = np.arange(self.size)
        slices, point = space.compiled.program.slices, variable("point", (max(self.size, 1),))
        self._inputs = {space.variables[n]: const(value) for n, value in space.tuning.items() if n in space.variables}
        for site in space.sites:
            own = self.rows[slices[site.attrs[0]]].clip(0)
            self._inputs[site] = shapes.broadcast(shapes.take(point, own), site.shape)
        self._held = []
        for held in (walk.held for walk in space.compiled.walks if walk.held.move != "real"):
            rows = self.rows[slices[held.site.attrs[0]]].reshape(held.start.shape)
            if (inside := rows[0] >= 0).any():
                self._held.append((held.move, rows[:, inside], held.start[0, inside, None], held.counts[inside, None]))
        total = as_op(0.0)
        for term in space.terms:
            if (own := np.flatnonzero(np.isin(space.labels[term], labels))).size:
                total += shapes.total(
                    shapes.broadcast(restrict(term, own) if own.size < term.size else term, own.shape)
                )
        total = shapes.substitute(total, self._inputs)
        self._density = scalar_of(total, "point")
        cost = sum(op.size for op in ancestry([total]) if op.args) + 20 * self.size + 1
        self.most_points = int(np.clip(_WORK / cost, _FEWEST_POINTS, _MOST_POINTS))
        self._integral: Estimate | Unknown | None = None

    @cached_property
    def is_discrete(self) -> Array:
        mask = np.zeros(self.size, dtype=bool)
        for _, rows, _, _ in self._held:
            mask[rows] = True
        return mask

    @cached_property
    def draws(self) -> Array:
        """(coordinates, chains, draws)"""
        draws, rng = np.moveaxis(self.space.positions[..., self.coordinates], -1, 0).copy(), self.space.rng
        for move, rows, _, _ in self._held:
            if move == "reorder":
                keys = np.sort(rng.standard_normal(draws[rows].shape), axis=0)
                draws[rows] = np.take_along_axis(keys, draws[rows].astype(int) - 1, axis=0)
            else:
                draws[rows] += rng.uniform(-0.5, 0.5, draws[rows].shape)
                if move == "transfer":
                    draws[rows[0]] -= np.rint(draws[rows[0]])
        return draws

    @property
    def points(self) -> Array:
        return self.draws.reshape(self.size, math.prod(self.draws.shape[1:]))

    def _decoded(self, points: Array) -> tuple[Array, Array | float]:
        """The sites' own values, and the log density of the spreading."""
        extra: Array | float = 0.0
        points = points.copy() if self._held else points
        for move, rows, least, counts in self._held:
            own = points[rows]
            if move == "reorder":
                points[rows] = 1 + own.argsort(axis=0).argsort(axis=0)
                extra += own.shape[1] * math.lgamma(len(own) + 1) - (own**2 / 2 + LOG_SQRT_2PI).sum(axis=(0, 1))
                continue
            own = np.rint(own)
            # The compiler leaves out the checks that a site's range settles.
            is_outside = np.isfinite(counts) & ((own < least) | (own >= least + counts)) if move == "whole" else own < 0
            if move == "transfer":
                is_outside[0] = own[0] != 0
                own[0] = self._totals(rows) - own[1:].sum(axis=0)
            low, high = self._range(rows)
            points[rows] = own
            extra += np.where((is_outside | (own < low) | (own > high)).any(axis=(0, 1)), -np.inf, 0.0)
        return points, extra

    def _totals(self, rows: Array) -> Array:
        """A multinomial's first count is its total less the others, and is no coordinate of its own."""
        return self.space.positions[0, 0, self.coordinates[rows]].sum(axis=0)[:, None]

    def _range(self, rows: Array) -> tuple[float, float]:
        places = zip(self.space.sites, self.space.compiled.program.slices.values(), strict=True)
        return next(site.range for site, place in places if self.coordinates[rows.flat[0]] < place.stop)

    def log_density(self, points: Array) -> Array:
        values, extra = self._decoded(points)
        heights = self._density(values) + extra
        return np.where(np.isfinite(heights), heights, -np.inf)

    def scalar(self, op: Op) -> Callable[[Array], Array]:
        compute = scalar_of(shapes.substitute(op, self._inputs), "point")
        return lambda points: compute(self._decoded(points)[0])

    def reads(self, op: Op) -> Array:
        """The continuous coordinates that the operation depends on."""
        rows = self.rows[elements_read(op, self.space.sites)]
        return rows[~self.is_discrete[rows]]

    def integral(self, aim: float = AIM) -> Estimate:
        """Of the unnormalised density. It is computed once, so that its error cancels in a ratio."""
        if self._integral is None:
            try:
                if len(self.labels) > 1:
                    share = aim / math.sqrt(max(1, len(self.labels) - (-1 in self.labels)))
                    self._integral = sum((self.space.block([b]).integral(share) for b in self.labels), Estimate(0.0))
                elif not self.size:
                    self._integral = Estimate(float(self.log_density(np.zeros((0, 1)))[0]))
                else:
                    self._integral = self._bridged(aim)
            except Unknown as failure:
                self._integral = failure
        if isinstance(self._integral, Unknown):
            raise self._integral
        return self._integral

    def _bridged(self, aim: float) -> Estimate:
        (proposal, draws), rng = split(self.draws), self.space.rng
        if self.size <= _MOST_SEARCHED and not self.is_discrete.any():
            if finds_other_mode(self.log_density, draws.reshape(self.size, -1), proposal, rng):
                raise MissedMode
            draws = stirred(self.log_density, draws, proposal, rng)
        return bridge(self.log_density, proposal, draws, rng, aim, self.most_points)
