"""Distributions over a plate. The plate is the first axis of every vector, and the first two of a matrix."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cogspec.ir import shapes
from cogspec.ir.core import Op, apply, as_op, const
from cogspec.ir.functions import LOG_SQRT_2PI, absolute, equal, is_whole, lgamma, log, square, times_log, where
from cogspec.model.distributions.continuous import log_beta
from cogspec.model.distributions.family import Signature

SUM_TOLERANCE = 1e-6

CATEGORICAL = Signature("Categorical", "p / logits= / cumulative=?, over=")
MULTINOMIAL = Signature("Multinomial", "p=, n=?, over=")
DIRICHLET = Signature("Dirichlet", "a, over=")
MV_NORMAL = Signature("MvNormal", "mean, sd=?, corr= / cov=, over=")
LKJ = Signature("LKJ", "eta, over=")
PERMUTATION = Signature("Permutation", "over=")

SIGNATURES = (CATEGORICAL, MULTINOMIAL, DIRICHLET, MV_NORMAL, LKJ, PERMUTATION)


def everywhere(condition: Op, like: Op) -> Op:
    """Whether the condition holds all along the first axis of `like`."""
    return equal(shapes.sum_first(shapes.along(~condition, like.shape[0], len(like.shape) - 1)), 0.0)


def _sum(x: Op, like: Op) -> Op:
    return shapes.sum_first(shapes.along(x, like.shape[0], len(like.shape) - 1))


def sums_to_one(p: Op) -> Op:
    return (absolute(shapes.sum_first(p) - 1) < SUM_TOLERANCE) & everywhere(p >= 0, p)


def multinomial_log_density(x: Op, p: Op, n: Op | None) -> Op:
    total = shapes.sum_first(x)
    possible = sums_to_one(p) & everywhere((x >= 0) & is_whole(x), x) & equal(total, total if n is None else n)
    return where(possible, lgamma(total + 1) + _sum(times_log(x, log(p)) - lgamma(x + 1), x), -math.inf)


def dirichlet_log_density(x: Op, a: Op) -> Op:
    possible = everywhere((a > 0) & (x > 0), x) & (absolute(shapes.sum_first(x) - 1) < SUM_TOLERANCE)
    return where(possible, lgamma(_sum(a, x)) + _sum((a - 1) * log(x) - lgamma(a), x), -math.inf)


@dataclass(frozen=True)
class Conditional:
    """An element of a Gaussian vector, given the elements before it."""

    variance: Op
    slopes: Op
    """How far the mean of each later element moves with this element's residual."""


def conditionals(covariance: Op) -> Iterator[Conditional]:
    """Cholesky's elimination, unrolled: such matrices are small, and so no backend needs linear algebra."""
    count, _, *cells = covariance.shape
    for index in range(count):
        column = shapes.row(covariance, index)
        variance = shapes.row(column, index)
        slopes = column / variance
        yield Conditional(variance, slopes)
        covariance = covariance - shapes.reshape(slopes, (count, 1, *cells)) * column


def normal_log_density(x: Op, mean: Op, covariance: Op) -> Op:
    residuals, total, possible = x - mean, as_op(0.0), const(True)
    for index, given in enumerate(conditionals(covariance)):
        residual = shapes.row(residuals, index)
        total -= 0.5 * (square(residual) / given.variance + apply("log", given.variance)) + LOG_SQRT_2PI
        possible &= given.variance > 0
        residuals = residuals - given.slopes * residual
    return where(possible, total, -math.inf)


def lkj_log_density(matrix: Op, eta: Op) -> Op:
    """Lewandowski, Kurowicka and Joe (2009), with the normalising constant of their equation 16."""
    count = matrix.shape[0]
    total, possible = as_op(0.0), eta > 0
    for index, given in enumerate(conditionals(matrix)):
        total += (eta - 1) * apply("log", given.variance)
        possible &= given.variance > 0
        if later := count - 1 - index:
            shape = eta + (later - 1) / 2
            total -= later * ((2 * shape - 1) * math.log(2) + log_beta(shape, shape))
    return where(possible, total, -math.inf)


def correlation_matrix(partials: list[Op], rows: int) -> Op:
    """From the partial correlations below the diagonal, one column of the Cholesky factor at a time."""
    count = len(partials) + 1
    matrix, unexplained = as_op(0.0), as_op(1.0)
    for column, below in enumerate(partials):
        above = np.zeros((column + 1, rows))
        partial = shapes.concat([const(above), below])
        loadings = (partial + const(np.eye(count)[column][:, None])) * apply("sqrt", unexplained)
        matrix += loadings * shapes.reshape(loadings, (count, 1, rows))
        unexplained *= 1 - square(partial)
    return where(const(np.eye(count, dtype=bool)[:, :, None]), 1.0, matrix)


def permutation_log_density(x: Op) -> Op:
    count, *cells = x.shape
    ranks = const(np.arange(1.0, count + 1).reshape(count, *(1,) * len(cells)))
    uses = shapes.sum_first(equal(shapes.reshape(x, (count, 1, *cells)), ranks))
    return where(everywhere(equal(uses, 1.0), x), -math.lgamma(count + 1), -math.inf)
