"""Moves a hierarchical node between its centred and non-centred forms, cell by cell.

The data below a cell are summarised as one normal observation with some precision. The free number is then the
cell's z-score under the conditional posterior that this gives. Precision 0 is the non-centred form, and a large one
the centred form. Any summary gives the same posterior, and it is an input, so refitting it never recompiles.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cogspec.ir import shapes
from cogspec.ir.core import Op, apply, variable
from cogspec.ir.evaluate import Evaluator
from cogspec.ir.functions import log, log1mexp, softplus, square
from cogspec.ir.primitives import Array
from cogspec.ir.ranges import HUGE
from cogspec.model.distributions.family import Interval

_PRECISIONS = np.array([0, *np.geomspace(0.02, 3, 12)])
"""The candidates, in units of the cell's posterior precision."""
_LEAST_ODDS = 2.0
"""Unless a cell's data outweigh its prior by this much it stays non-centred, which a short pilot cannot get wrong."""


@dataclass(frozen=True, eq=False)
class Centring:
    site: str
    value: Op
    location: Op
    scale: Op

    @property
    def names(self) -> tuple[str, str]:
        return f"{self.site}.precision", f"{self.site}.observation"

    def fit(self, inputs: Mapping[str, Array], draws: int) -> dict[str, Array]:
        """The summary under which the draws are most likely, given their parents."""
        x, location, scale = Evaluator(
            [shapes.broadcast(op, self.value.shape) for op in (self.value, self.location, self.scale)]
        )(inputs, draws)
        with np.errstate(all="ignore"):
            prior, unit = scale**-2, 1 / x.var(axis=-1, keepdims=True)
            best = np.zeros((3, len(x)))
            best[0] = -np.inf
            for precision in _PRECISIONS[:, None, None] * unit:
                total = prior + precision
                unexplained = x - prior * location / total
                pull = precision / total
                observation = (total * pull * unexplained).sum(-1) / (total * pull**2).sum(-1)
                observation = np.nan_to_num(observation, posinf=0, neginf=0)
                score = (np.log(total) - total * (unexplained - pull * observation[:, None]) ** 2).sum(-1)
                best = np.where(score > best[0], [score, precision[:, 0], observation], best)
            best[1] *= best[1] * np.median(scale, axis=-1) ** 2 > _LEAST_ODDS
        return dict(zip(self.names, best[1:], strict=True))


def recentre(free: Op, location: Op, scale: Op, bounds: Interval) -> tuple[Op, Op, Centring]:
    """The value and the log slope of the map to it."""
    site = free.attrs[0]
    precision, observation = (
        variable(f"{site}.precision", free.shape, (0, HUGE)),
        variable(f"{site}.observation", free.shape),
    )
    odds = precision * square(scale)
    centre = location + odds / (1 + odds) * (observation - location)
    log_width = log(scale) - 0.5 * apply("log1p", odds)
    x, slope = soft_clamp(free, centre, apply("exp", log_width), bounds)
    return x, slope + log_width, Centring(site, x, location, scale)


def soft_clamp(free: Op, centre: Op, width: Op, bounds: Interval) -> tuple[Op, Op | float]:
    """`centre + width * free` when the bounds are many widths away, and a logit when they are close together."""
    lower, upper = bounds
    if lower is None:
        if upper is None:
            return centre + width * free, 0.0
        x, slope = soft_clamp(-free, -centre, width, (-upper, None))
        return -x, slope
    offset = (centre - lower) / width
    if upper is None:
        steps = softplus(offset) + free
        return lower + width * softplus(steps), -softplus(-steps)
    span = (upper - lower) / width
    log_share = log1mexp(-span)

    def clamped(steps: Op) -> Op:
        """softplus(steps) - softplus(steps - span), without the cancellation."""
        return softplus(steps + log_share - softplus(steps - span))

    steps = clamped(offset) + free
    return lower + width * clamped(steps), log_share - softplus(-steps) - softplus(steps - span)
