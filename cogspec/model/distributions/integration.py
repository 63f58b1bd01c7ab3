"""The probability of an interval under any density, as array operations that can be differentiated."""

import math
from dataclasses import dataclass

import numpy as np

from cogspec.errors import InputError
from cogspec.ir import shapes
from cogspec.ir.core import Op, apply, as_op, const, variable
from cogspec.ir.functions import (
    assume,
    exp,
    floor,
    is_finite_number,
    log,
    log1mexp,
    logistic,
    logsumexp_first,
    maximum,
    minimum,
    softplus,
    stop_gradient,
    where,
)
from cogspec.ir.ranges import TINY
from cogspec.model.distributions.family import Family, Interval, Parameters

MOST_TERMS = 100_000

_REACH = 12.0  # sinh(12) is 81,000 e-folds, enough for Gamma(0.001, 0.001)
_ZOOMS = 3
_ZOOM_POINTS = 96
_POINTS = 400
_PEAK_REACH = 3.3
_PEAK_ZOOMS = 5
_NEGLIGIBLE = 36.0
_TAIL_TERMS = 100
_MOST_BEFORE_COMPLEMENT = 10_000


def constrain(free: Op, bounds: Interval) -> tuple[Op, Op]:
    """Maps the real line onto the interval, in order. Returns the value and the log of the map's slope."""
    lower, upper = bounds
    if lower is not None and upper is not None:
        return lower + (upper - lower) * logistic(free), log(upper - lower) - softplus(free) - softplus(-free)
    if lower is not None:
        return lower + exp(free), free
    return (free, as_op(0.0)) if upper is None else (upper - exp(-free), -free)


def _rank(p: Parameters, bounds: Interval) -> int:
    return max((len(op.shape) for op in (*vars(p).values(), *bounds) if op is not None), default=0)


def _counting(count: int, rank: int) -> Op:
    return const(np.arange(count, dtype=float).reshape(count, *(1,) * rank))


def _or_support(family: Family, p: Parameters, bounds: Interval) -> Interval:
    (lower, upper), (least, most) = bounds, family.support(p)
    return least if lower is None else lower, most if upper is None else upper


@dataclass(frozen=True)
class Grid:
    """Evenly spaced nodes along a first axis, in a coordinate where the integrand dies away at both ends."""

    family: Family
    p: Parameters
    bounds: Interval
    start: Op
    step: Op
    count: int

    def value_at(self, coordinate: Op) -> tuple[Op, Op]:
        """The distribution's value at a coordinate, and the log slope there."""
        grow, shrink = exp(coordinate), exp(-coordinate)
        free, slope = 0.5 * (grow - shrink), apply("log", 0.5 * (grow + shrink))
        if all(bound is None for bound in self.bounds):
            # One sinh, scaled, covers the whole line: a second would only thin the nodes.
            grow, shrink = exp(4 * coordinate), exp(-4 * coordinate)
            return 0.5 * (grow - shrink), apply("log", 2 * (grow + shrink))
        value, inner = constrain(free, self.bounds)
        return value, slope + inner

    @property
    def nodes(self) -> Op:
        return self.start + self.step * _counting(self.count, _rank(self.p, self.bounds))

    def log_heights(self, with_slope: bool) -> Op:
        # Known nodes would fold to values that underflow, before the density could take their logarithm.
        coordinate = variable("grid coordinate", self.nodes.shape, (-2 * _REACH, 2 * _REACH))
        value, slope = self.value_at(coordinate)
        heights = self.family.log_density(value, self.p) + (slope if with_slope else 0.0)
        heights = shapes.substitute(heights, {coordinate: self.nodes})
        return where(is_finite_number(heights), heights, -math.inf)

    @property
    def log_terms(self) -> Op:
        return self.log_heights(with_slope=True)

    def zoomed(self, count: int, log_heights: Op, depth: float) -> "Grid":
        """A grid over just the stretch within `depth` of the top, so that any location and scale is resolved."""
        heights = shapes.along(stop_gradient(log_heights), self.count, _rank(self.p, self.bounds))
        matters = heights >= shapes.max_first(heights) - depth
        nodes = shapes.broadcast(self.nodes, heights.shape)
        first = -shapes.max_first(shapes.broadcast(where(matters, -nodes, -math.inf), nodes.shape)) - self.step
        last = shapes.max_first(shapes.broadcast(where(matters, nodes, -math.inf), nodes.shape)) + self.step
        first, last = (assume(end, -2 * _REACH, 2 * _REACH) for end in (first, last))
        return Grid(self.family, self.p, self.bounds, first, assume((last - first) / (count - 1), TINY, 1), count)


def _first_grid(family: Family, p: Parameters, bounds: Interval, reach: float) -> Grid:
    step = as_op(2 * reach / (_ZOOM_POINTS - 1))
    return Grid(family, p, _or_support(family, p, bounds), as_op(-reach), step, _ZOOM_POINTS)


def grid_over(family: Family, p: Parameters, bounds: Interval, count: int = _POINTS) -> Grid:
    grid = _first_grid(family, p, bounds, _REACH)
    for points in (*[_ZOOM_POINTS] * (_ZOOMS - 1), count):
        grid = grid.zoomed(points, grid.log_terms, _NEGLIGIBLE)
    return grid


def peak_within(family: Family, p: Parameters, bounds: Interval) -> Op:
    """Where the density is highest, though never quite on a bound."""
    grid = _first_grid(family, p, bounds, _PEAK_REACH)
    for _ in range(_PEAK_ZOOMS):
        grid = grid.zoomed(_ZOOM_POINTS, grid.log_heights(with_slope=False), 0.0)
    return stop_gradient(grid.value_at(grid.start + grid.step * (grid.count / 2))[0])


def integrated_log_mass(family: Family, p: Parameters, bounds: Interval) -> Op:
    """The trapezoid rule, whose error falls exponentially in such a coordinate."""
    pieces = [bounds]
    if not family.draw:
        # A user's own density may have a kink or a narrow spike at its peak, and nodes crowd towards a piece's ends.
        peak = peak_within(family, p, bounds)
        pieces = [(bounds[0], peak), (peak, bounds[1])]
    grids = [grid_over(family, p, piece) for piece in pieces]
    masses = [logsumexp_first(grid.log_terms) + apply("log", grid.step) for grid in grids]
    return logsumexp_first(shapes.stack(masses))


def log_terms_from(family: Family, p: Parameters, first: Op, last: Op | None, count: int) -> Op:
    """The log probabilities of `count` successive whole numbers along a first axis; -inf beyond `last`."""
    values = first + _counting(count, _rank(p, (first, last)))
    if last is None:
        return shapes.along(family.log_density(values, p), count, len(values.shape) - 1)
    terms = where(values <= last, family.log_density(minimum(values, maximum(first, last)), p), -math.inf)
    return shapes.along(terms, count, len(values.shape) - 1)


def _finite_sum(family: Family, p: Parameters, first: Op, last: Op) -> Op:
    width = (last - first).range[1]
    if not width < MOST_TERMS:
        raise InputError(
            f"the probability of this range of {family.name} is a sum of over {MOST_TERMS:,} terms, or has no limit",
            hint="bounds on counts must be data, or nodes with a bounded prior",
        )
    return logsumexp_first(log_terms_from(family, p, first, last, max(1, int(width) + 1)))


def summed_log_mass(family: Family, p: Parameters, bounds: Interval) -> Op:
    lower, upper = _or_support(family, p, bounds)
    if lower is None:
        raise InputError(f"{family.name} needs a lower bound to be summed over a range")
    first = -floor(-lower)
    last = None if upper is None else floor(upper)
    if last is not None and (bounds[1] is not None or (last - first).range[1] < _MOST_BEFORE_COMPLEMENT):
        return _finite_sum(family, p, first, last)
    below = summed_log_mass(family, p, (None, first - 1))
    count = _TAIL_TERMS + 2 * int(np.clip(first.range[1], 0, MOST_TERMS))
    terms = log_terms_from(family, p, first, last, count)
    tail = logsumexp_first(terms)
    # One minus the rest is exact until the tail is tiny, and by then the tail's own terms have usually died away.
    has_converged = shapes.row(terms, count - 1) < tail - _NEGLIGIBLE
    is_tiny = (below > -1e-12) | ((below > -1e-4) & has_converged)
    return where(is_tiny, tail, log1mexp(where(is_tiny, -1.0, below)))
