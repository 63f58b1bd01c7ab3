"""The probability of an interval from a distribution's tails, in log space however far out it lies."""

from collections.abc import Callable

from cogspec.ir.core import Op, as_op
from cogspec.ir.functions import assume, log1mexp, where
from cogspec.ir.ranges import ALMOST_ONE, HUGE, TINY
from cogspec.model.distributions.family import Parameters

type Mass = Callable[[Op | None, Op | None, Parameters], Op]
type Tail = Callable[[Op, Parameters], Op]


def standard(x: Op, p: Parameters) -> Op:
    return (x - p.location) * (1 / p.scale)


def log_difference(larger: Op, smaller: Op) -> Op:
    return larger + log1mexp(smaller - larger)


def symmetric_mass(standard_log_cdf: Tail) -> Mass:
    def log_mass(lower: Op | None, upper: Op | None, p: Parameters) -> Op:
        if lower is None:
            assert upper is not None
            return standard_log_cdf(standard(upper, p), p)
        if upper is None:
            return standard_log_cdf(-standard(lower, p), p)
        a, b = standard(lower, p), standard(upper, p)
        # Mirrored into the left tail, where the CDF keeps its precision.
        is_right = a + b > 0
        near, far = where(is_right, -a, b), where(is_right, -b, a)
        return log_difference(standard_log_cdf(near, p), standard_log_cdf(far, p))

    return log_mass


def survival_mass(log_survival: Tail) -> Mass:
    """For a survival function that keeps its precision near 1 as well."""

    def log_mass(lower: Op | None, upper: Op | None, p: Parameters) -> Op:
        beyond = as_op(0.0) if lower is None else log_survival(lower, p)
        return beyond if upper is None else log_difference(beyond, log_survival(upper, p))

    return log_mass


def clear_of_ends(mass: Mass, end: float = HUGE) -> Mass:
    """For a support from 0 to `end`: a bound on an end is dropped, since the density may be infinite there."""

    def log_mass(lower: Op | None, upper: Op | None, p: Parameters) -> Op:
        if lower is not None and not lower.range[0] > 0:
            inside = assume(where(lower > 0, lower, min(1, end / 2) if upper is None else upper / 2), TINY, end)
            return where(lower > 0, log_mass(inside, upper, p), log_mass(None, upper, p))
        if upper is not None and end < HUGE and not upper.range[1] < end:
            middle = end / 2 if lower is None else (lower + end) / 2
            inside = assume(where(upper < end, upper, middle), TINY, end * ALMOST_ONE)
            return where(upper < end, log_mass(lower, inside, p), log_mass(lower, None, p))
        return (
            as_op(0.0)
            if lower is None and upper is None
            else mass(lower, None if upper is None else assume(upper, TINY, end), p)
        )

    return log_mass


def two_tailed_mass(log_cdf: Tail, log_survival: Tail) -> Mass:
    def log_mass(lower: Op | None, upper: Op | None, p: Parameters) -> Op:
        if lower is None:
            assert upper is not None
            return log_cdf(upper, p)
        if upper is None:
            return log_survival(lower, p)
        below, above = log_cdf(upper, p), log_survival(lower, p)
        is_left = below < above
        return log_difference(where(is_left, below, above), where(is_left, log_cdf(lower, p), log_survival(upper, p)))

    return log_mass
