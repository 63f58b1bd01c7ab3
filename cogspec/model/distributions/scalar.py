"""A family applied to arguments: its density with every check, truncation and the probability of a range."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, reduce
from types import SimpleNamespace

from cogspec.ir.core import Op, as_op, const
from cogspec.ir.functions import is_finite_number, is_whole, maximum, minimum, stop_gradient, where
from cogspec.model.distributions.family import Family, Interval, Parameters
from cogspec.model.distributions.integration import integrated_log_mass, summed_log_mass

UNBOUNDED: Interval = (None, None)


def gated(gate: Op, x: Op) -> Op:
    """`x`, with a gradient only where the gate is open, whatever undefined value comes back through it."""
    return x if x.is_const else where(gate, x, stop_gradient(x))


def intersect(first: Interval, second: Interval) -> Interval:
    def tighter(a: Op | None, b: Op | None, pick: Callable[[Op, Op], Op], sign: int) -> Op | None:
        if a is None or b is None:
            return b if a is None else a
        if (sign * a >= sign * b).is_number(1):
            return a
        return b if (sign * b >= sign * a).is_number(1) else pick(a, b)

    return tighter(first[0], second[0], maximum, 1), tighter(first[1], second[1], minimum, -1)


def contains(bounds: Interval, x: Op, strictly: bool = False) -> Op:
    lower, upper = bounds
    above = const(True) if lower is None else (x > lower if strictly else x >= lower)
    return above if upper is None else above & (x < upper if strictly else x <= upper)


@dataclass(frozen=True)
class Scalar:
    family: Family
    p: Parameters
    truncation: Interval = UNBOUNDED

    @property
    def support(self) -> Interval:
        return intersect(self.family.support(self.p), self.truncation)

    @property
    def valid(self) -> Op:
        return reduce(Op.__and__, map(is_finite_number, vars(self.p).values()), self.family.valid(self.p))

    def allows(self, x: Op) -> Op:
        possible = contains(self.family.support(self.p), x, self.family.open_support) & contains(self.truncation, x)
        return possible & is_whole(x) if self.family.discrete else possible

    def log_density(self, x: Op, *, in_mixture: bool = False, normaliser: Op | None = None) -> Op:
        """`in_mixture` keeps the gradient finite where the density is zero. `normaliser` saves computing it here."""
        possible = self.valid & self.allows(x)
        own, x = (self._gated(possible), gated(possible, x)) if in_mixture else (self, x)
        if normaliser is None:
            normaliser = own._plain_log_mass(own.truncation)
        possible &= normaliser > -math.inf
        return where(possible, own.family.log_density(x, own.p) - normaliser, -math.inf)

    def log_mass(self, bounds: Interval, *, in_mixture: bool = False) -> Op:
        """The log probability of the interval."""
        lower, upper = intersect(self.support, bounds)
        possible = self.valid
        if lower is not None and upper is not None:
            possible &= lower <= upper if self.family.discrete else lower < upper
        own = self._gated(possible) if in_mixture else self
        mass = own._plain_log_mass(intersect(own.truncation, bounds)) - own._plain_log_mass(own.truncation)
        return where(possible, mass, -math.inf)

    def _gated(self, gate: Op) -> "Scalar":
        p = SimpleNamespace(**{name: gated(gate, value) for name, value in vars(self.p).items()})
        return Scalar(self.family, p, self.truncation)

    def _plain_log_mass(self, bounds: Interval) -> Op:
        support = self.family.support(self.p)
        lower, upper = (
            None if bound is natural else bound
            for bound, natural in zip(intersect(support, bounds), support, strict=True)
        )
        if lower is None and upper is None:
            return as_op(0.0)
        is_constant = all(op is None or (op.is_const and not op.shape) for op in (lower, upper, *vars(self.p).values()))
        return (_kept_log_mass if is_constant else _log_mass)(self.family, lower, upper, **vars(self.p))


def _log_mass(family: Family, lower: Op | None, upper: Op | None, /, **parameters: Op) -> Op:
    p = SimpleNamespace(**parameters)
    if family.log_mass:
        return family.log_mass(lower, upper, p)
    return (summed_log_mass if family.discrete else integrated_log_mass)(family, p, (lower, upper))


_kept_log_mass = lru_cache(maxsize=256)(_log_mass)
"""A truncated prior's normaliser can be a quadrature, and every pass asks for it again."""
