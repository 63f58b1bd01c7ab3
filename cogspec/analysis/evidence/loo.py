"""Leave-one-out cross-validation by Pareto-smoothed importance sampling, which ArviZ does."""

import math
import warnings
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from cogspec.analysis.evidence.estimate import HEAVY_TAIL
from cogspec.analysis.evidence.pointwise import pointwise
from cogspec.analysis.results import Results
from cogspec.errors import InputError, listing
from cogspec.inference.diagnostics import ess_of_mean
from cogspec.ir.primitives import Array

_MOST_DRAWS = 8000
_SAMPLED_ROWS = 20
_NAMED = 5
_EVEN = 0.2
"""Log weights within this range are not smoothed. A sure trial's have a heavy tail that is too small to matter."""


@dataclass(frozen=True, eq=False, repr=False)
class Loo:
    cells: list[tuple[str, int]]
    """The observations, by node and position."""
    pointwise: Array
    pareto_k: Array
    p_loo: float
    """The effective number of parameters."""
    worst: list[str]
    """The names of the observations with the highest k above the limit."""
    limit: float

    @property
    def elpd(self) -> float:
        return float(self.pointwise.sum())

    @property
    def se(self) -> float:
        """Over data sets like this one; it is not a Monte Carlo error."""
        return spread_of_sum(self.pointwise)

    @property
    def unreliable(self) -> int:
        return int((self.pareto_k > self.limit).sum())

    @property
    def diagnosis(self) -> str:
        if not self.unreliable:
            return f"Every Pareto k is at most {self.limit:.2f}, so the estimate is reliable."
        return (
            f"{self.unreliable:,} of {self.pointwise.size:,} observations have a Pareto k above {self.limit:.2f}, the "
            f"highest being {listing(self.worst)}. Each moves the posterior too much to be left out by reweighting, "
            "so elpd_loo is probably too high. That is usual when a parameter has only one or two observations; "
            "otherwise they may be outliers."
        )

    def __repr__(self) -> str:
        return f"elpd_loo {self.elpd:.1f} (se {self.se:.1f}), p_loo {self.p_loo:.1f}. {self.diagnosis}"


def spread_of_sum(terms: Array) -> float:
    return math.sqrt(terms.size * terms.var())


def leave_one_out(results: Results) -> Loo:
    parts = pointwise(results, _MOST_DRAWS)
    if not parts:
        raise InputError("the model has no observations to leave out")
    figures = np.hstack([np.hstack([_smoothed(chunk) for chunk in part.chunks()])[:, part.kinds] for part in parts])
    cells = [(part.node, cell) for part in parts for cell in part.cells.tolist()]
    order = sorted(range(len(cells)), key=cells.__getitem__)
    cells, (elpd, shapes, penalty) = [cells[i] for i in order], figures[:, order]
    limit = min(HEAVY_TAIL, 1 - 1 / math.log10(max(math.prod(parts[0].shape), 11)))
    worst = [results.dataset.element(*cells[i]) for i in np.argsort(-shapes)[:_NAMED] if shapes[i] > limit]
    return Loo(cells, elpd, shapes, float(penalty.sum()), worst, limit)


def _smoothed(chunk: Array) -> Array:
    """Each row's elpd, Pareto k and effective number of parameters."""
    from arviz_stats.base import array_stats

    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        figures = _unsmoothed(chunk.reshape(len(chunk), -1))
        rows = np.flatnonzero(np.isfinite(figures[0]) & (np.ptp(chunk, axis=(1, 2)) > _EVEN))
        if not rows.size:
            return figures
        some = chunk[rows[:: 1 + rows.size // _SAMPLED_ROWS]]
        worth = np.median(ess_of_mean(np.exp(some - some.max(axis=(1, 2), keepdims=True))))
        for row in rows:
            with suppress(ValueError):
                if np.isfinite(
                    found := array_stats.loo(chunk[row], r_eff=float(np.fmin(worth / some[0].size, 1)))
                ).all():
                    figures[:, row] = found
    return figures


def _unsmoothed(logs: Array) -> Array:
    """For weights with no tail to fit: those that are nearly even, or have a few values. Good ones get a k of 0."""
    least = logs.min(axis=1)
    weights = np.exp(least[:, None] - logs)
    elpd, most = least - np.log(weights.mean(axis=1)), logs.max(axis=1)
    fitted = most + np.log(np.exp(logs - most[:, None]).mean(axis=1))
    is_good = weights.sum(axis=1) ** 2 > min(100, logs.shape[1] / 2) * (weights**2).sum(axis=1)
    return np.array([elpd, np.where(is_good, 0.0, np.inf), fitted - elpd])
