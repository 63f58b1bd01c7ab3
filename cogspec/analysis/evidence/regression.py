"""Predicts each normal score, and its spread, from earlier ones.

Every fitted number adds noise, and over many coordinates that noise would swamp the gain. So a term is kept only if
the draws show it clearly, or if neighbouring coordinates, such as the subjects of one node, show it together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product

import numpy as np

from cogspec.ir.primitives import Array

ONE = -1
"""The row of ones that follows the scores."""

_LEADERS, _NEAREST = 6, 12
_FEWEST_POOLED, _WINDOW = 16, 20
_CLEAR = 11.0
"""The squared t statistic that a term needs."""

type _Pairs = Sequence[tuple[int, int]]


@dataclass(frozen=True, eq=False)
class Regression:
    pairs: Array
    """(2, terms). A term is a product of two scores."""
    weights: Array

    def __call__(self, scores: Array) -> Array:
        return self.weights @ (scores[self.pairs[0]] * scores[self.pairs[1]])

    def __add__(self, other: "Regression") -> "Regression":
        pairs, places = np.unique(np.hstack([self.pairs, other.pairs]), axis=1, return_inverse=True)
        weights = np.bincount(places.ravel(), np.concatenate([self.weights, other.weights]))
        return Regression(pairs[:, weights != 0], weights[weights != 0])


def bounded(scores: Array) -> Array:
    """Scores as predictors, so that no term is extrapolated far beyond the draws."""
    return scores.clip(-3.5, 3.5)


def fit_conditionals(scores: Array, worth: float) -> list[tuple[Regression, Regression]]:
    """For each score, its mean and the log of its standard deviation. The draws count as `worth` independent ones."""
    size, known = len(scores) - 1, bounded(scores)
    closeness = np.abs(scores @ scores.T) / scores.shape[1] * np.sqrt(worth)
    nearest = [np.argsort(-closeness[index, :index])[:_NEAREST].tolist() for index in range(size)]
    leaders = [list(range(min(index, _LEADERS))) for index in range(size)]
    linear = [[(other, ONE) for other in sorted({*lead, *near})] for lead, near in zip(leaders, nearest, strict=True)]
    partners = [
        next((other for other in near if other >= _LEADERS and closeness[index, other] ** 2 > _CLEAR), None)
        for index, near in enumerate(nearest)
    ]
    common = [ONE, *range(_LEADERS)]

    def fitted(targets: Array, shared: _Pairs, partner_with: Sequence[int], own: Sequence[_Pairs]) -> list[Regression]:
        pooled = _pooled(known, targets, shared, partners, partner_with, worth)
        return [
            base + _select(known, y - base(known), pairs, worth)
            for base, y, pairs in zip(pooled, targets, own, strict=True)
        ]

    curved = [
        [*plain, *combinations_with_replacement(lead, 2), *product(sorted(set(near[:2]) - set(lead)), lead)]
        for plain, lead, near in zip(linear, leaders, nearest, strict=True)
    ]
    means = fitted(scores[:-1], list(combinations_with_replacement(common, 2)), common, curved)
    sizes = np.abs(scores[:-1] - [mean(known) for mean in means]) + 1e-12
    squared = [[*plain, *zip(lead, lead, strict=True)] for plain, lead in zip(linear, leaders, strict=True)]
    shared = [*product(common, [ONE]), *zip(common[1:], common[1:], strict=True)]
    spreads = fitted(sizes / sizes.mean(axis=1, keepdims=True), shared, [ONE], squared)
    levels = [
        np.log(np.mean((own * np.exp(-spread(known))) ** 2)) / 2 for own, spread in zip(sizes, spreads, strict=True)
    ]
    constants = [Regression(np.full((2, 1), ONE), np.array([level])) for level in levels]
    return [(mean, spread + level) for mean, spread, level in zip(means, spreads, constants, strict=True)]


def _columns(known: Array, pairs: _Pairs) -> Array:
    first, second = np.array(pairs, dtype=int).reshape(-1, 2).T
    return known[first] * known[second]


def _pooled(
    known: Array,
    targets: Array,
    shared: _Pairs,
    partners: Sequence[int | None],
    partner_with: Sequence[int],
    worth: float,
) -> list[Regression]:
    """Least squares, shrunk by empirical Bayes towards the weights of the coordinates nearby."""
    found = [Regression(np.zeros((2, 0), int), np.zeros(0))] * len(targets)
    if len(targets) < _LEADERS + _FEWEST_POOLED:
        return found
    base = _columns(known, shared)
    base_gram, systems = base @ base.T, {}
    weights, variances = np.full((2, len(targets), len(shared) + len(partner_with)), np.nan)
    for index in range(_LEADERS, len(targets)):
        own, y = [] if partners[index] is None else list(product([partners[index] or 0], partner_with)), targets[index]
        extra = _columns(known, own)
        cross = extra @ base.T
        gram = np.block([[base_gram, cross.T], [cross, extra @ extra.T]]) + 1e-6 * np.eye(len(shared) + len(own))
        moments, inverse = np.concatenate([base @ y, extra @ y]), np.linalg.inv(gram)
        weights[index, : len(gram)] = solved = inverse @ moments
        noise = max(y @ y - solved @ moments, 1e-12) / worth
        variances[index, : len(gram)] = noise * np.diag(inverse)
        systems[index] = np.array([*shared, *own]).T, gram / noise, moments / noise
    for index, (pairs, gram, moments) in systems.items():
        window = slice(max(_LEADERS, index - _WINDOW), index + _WINDOW), slice(len(gram))
        count = np.isfinite(weights[window]).sum(axis=0)
        middle, noise = np.nansum(weights[window], axis=0) / count, np.nansum(variances[window], axis=0) / count
        between = np.nansum((weights[window] - middle) ** 2, axis=0) / count - noise
        middle *= middle**2 > 4 * noise / count
        is_used = (between > 0) | (middle != 0)
        precision = 1 / np.maximum(between, 0.02 * noise)[is_used]
        system = gram[np.ix_(is_used, is_used)] + np.diag(precision)
        found[index] = Regression(
            pairs[:, is_used], np.linalg.solve(system, moments[is_used] + precision * middle[is_used])
        )
    return found


def _select(known: Array, target: Array, candidates: _Pairs, worth: float) -> Regression:
    """Least squares by forward selection, with a constant."""
    pairs = [(ONE, ONE), *candidates]
    columns = np.vstack([_columns(known, pairs), target])
    gram = columns @ columns.T
    left, chosen, best = gram.copy(), [], 0
    while True:
        chosen.append(best)
        left -= np.outer(left[best], left[best] / left[best, best])
        is_new = np.diag(left)[:-1] > 1e-6 * target.size
        gains = np.where(is_new, left[-1, :-1] ** 2, 0) / np.where(is_new, np.diag(left)[:-1], 1)
        best = int(np.argmax(gains))
        if not gains[best] > max(_CLEAR * left[-1, -1] / worth, 1e-9):
            weights = np.linalg.solve(gram[np.ix_(chosen, chosen)], gram[chosen, -1])
            return Regression(np.array(pairs).T[:, chosen], weights)
