"""Arbitrary values for the unknown stochastic cells, in the ranges where expressions are likely to be defined."""

import numpy as np

from cogspec.bugs.frames import Arrays, put
from cogspec.bugs.laws import Law
from cogspec.bugs.model import Model
from cogspec.bugs.tree import Expression, Number

_REAL = ("Normal", "StudentT", "Cauchy", "Logistic", "Laplace", "MvNormal")
_WIDTH = 3.0
"""Of a range that has no end of its own."""


def draw_point(model: Model, rng: np.random.Generator, spread: tuple[float, float]) -> Arrays:
    point = {name: values.copy() for name, values in model.known.items()}
    # Twice, since a bound may be a node that comes later.
    for definition in 2 * model.definitions:
        if not (law := definition.law):
            continue
        ends = [np.full(definition.frame.size, np.nan)] * 2
        for bounds in (_support(law), law.truncation, law.censoring):
            for side, tighter in enumerate((np.fmax, np.fmin)):
                if bound := bounds[side]:
                    values = definition.frame.values(bound, point)
                    ends[side] = tighter(ends[side], np.where(np.abs(values) < 1e100, values, np.nan))
        lower = np.where(np.isnan(ends[0]), np.nan_to_num(ends[1], nan=_WIDTH / 2) - _WIDTH, ends[0])
        upper = np.where(np.isnan(ends[1]), lower + _WIDTH, ends[1])
        if law.is_discrete:
            values = np.floor(np.ceil(lower) + rng.random(lower.size) * (np.floor(upper) - np.ceil(lower) + 1))
        else:
            values = lower + rng.uniform(*spread, lower.size) * (upper - lower)
        given = model.observations(definition)
        put(point[definition.name], definition.cells, np.where(np.isnan(given), values, given))
    return point


def _support(law: Law) -> tuple[Expression | None, Expression | None]:
    if law.family == "Categorical" and law.inner:
        return law.inner.first, law.inner.last
    if law.family in ("Beta", "Dirichlet", "Bernoulli"):
        return Number(0), Number(1)
    lower = law.arguments.get("lower") or law.arguments.get("shift") or Number(0)
    return None if law.family in _REAL else lower, law.arguments.get("upper") or law.arguments.get("n")
