"""Draws a part from its distribution given its parents, in NumPy. Invalid arguments give NaN."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from cogspec.inference.variates import draw_within
from cogspec.ir import shapes
from cogspec.ir.core import Op, as_op, as_truth, const, variable
from cogspec.ir.evaluate import Evaluator, evaluate
from cogspec.ir.functions import log, where
from cogspec.ir.primitives import Array
from cogspec.model import terms
from cogspec.model.distributions import vectors
from cogspec.model.distributions.family import Family
from cogspec.model.distributions.scalar import intersect
from cogspec.model.terms import Draw, Term
from cogspec.passes import densities
from cogspec.passes.enumeration import draw_index
from cogspec.passes.hoist import hoist
from cogspec.passes.lowering import Lowerer
from cogspec.passes.parts import Part

type Values = Mapping[str, Array]
"""Stochastic nodes as (cells, draws)."""
type Drawer = Callable[[Values, int, np.random.Generator], Array]
"""Gives the part's shape and then an axis of draws."""


def drawer(lowerer: Lowerer, part: Part, dist: Term | None = None) -> Drawer:
    dist = dist or part.dist
    if isinstance(dist, terms.Choose):
        condition = Evaluator([as_truth(lowerer.lower(dist.condition, part.frame(lowerer)))])
        then, otherwise = drawer(lowerer, part, dist.then), drawer(lowerer, part, dist.otherwise)
        return lambda values, n, rng: np.where(condition(values, n)[0], then(values, n, rng), otherwise(values, n, rng))
    assert isinstance(dist, Draw)
    if isinstance(dist.family, Family):
        return scalar_drawer(lowerer, part, dist)
    return _BUILDERS[dist.family.name](lowerer, part, dist)


def _from(ops: Sequence[Op], shape: tuple[int, ...], draw: Callable[..., Array]) -> Drawer:
    """`draw` receives the generator, and each operation's values for a few draws at a time."""
    evaluator = Evaluator(hoist(ops))

    def run(values: Values, count: int, rng: np.random.Generator) -> Array:
        drawn = np.empty((*shape, count))
        for window, arrays in evaluator.chunks(values, count):
            full = [np.broadcast_to(array, (*array.shape[:-1], window.stop - window.start)) for array in arrays]
            with np.errstate(all="ignore"):
                drawn[..., window] = draw(rng, *full)
        return drawn

    return run


def scalar_drawer(lowerer: Lowerer, part: Part, draw: Draw, within: tuple[Op, Op] | None = None) -> Drawer:
    frame = part.frame(lowerer)
    scalar = densities.scalar_at(lowerer, part.node, draw, frame)
    lower, upper = intersect(scalar.support, within or densities.limits(lowerer, part, frame))
    ops = [scalar.valid, as_op(-np.inf) if lower is None else lower, as_op(np.inf) if upper is None else upper]

    def variates(rng: np.random.Generator, valid: Array, low: Array, high: Array, *p: Array) -> Array:
        usable = valid & (low <= high) & np.all(np.isfinite(p), axis=0)
        drawn = np.full(usable.shape, np.nan)
        named = {name: values[usable] for name, values in zip(vars(scalar.p), p, strict=True)}
        drawn[usable] = draw_within(scalar.family, named, low[usable], high[usable], rng)
        return np.sort(drawn, axis=0) if part.node.ordered else drawn

    shape = part.cells.shape
    return _from([shapes.broadcast(op, shape) for op in (*ops, *vars(scalar.p).values())], shape, variates)


def _categorical(lowerer: Lowerer, part: Part, draw: Draw) -> Drawer:
    frame, over = part.frame(lowerer), draw.over[0]
    wide, real = frame.across(over, lowerer.layout.plates[over].ancestors)
    shape = (len(real), part.count)
    weights = where(const(real), log(lowerer.lower(draw.arguments["p"], wide)), -np.inf)
    levels = np.broadcast_to(wide.coordinates[over], shape)

    def variates(rng: np.random.Generator, log_weights: Array, valid: Array) -> Array:
        chosen = levels[draw_index(log_weights, rng), np.arange(part.count)[:, None]]
        return np.where(valid & np.isfinite(log_weights.max(axis=0)), chosen, np.nan)

    valid = as_truth(lowerer.lower(draw.arguments["valid"], frame))
    return _from([shapes.broadcast(weights, shape), valid], part.cells.shape, variates)


def _vector(lowerer: Lowerer, part: Part, term: Term) -> Op:
    return shapes.broadcast(densities.vector_at(lowerer, part, term, part.frame(lowerer)), part.cells.shape)


def _multinomial(lowerer: Lowerer, part: Part, draw: Draw) -> Drawer:
    p = _vector(lowerer, part, draw.arguments["p"])
    if "n" in draw.names:
        total = lowerer.lower(draw.arguments["n"], part.frame(lowerer))
    else:
        total = const(lowerer.dataset.observed[part.node.name].values[part.cells].sum(axis=0))

    def variates(rng: np.random.Generator, shares: Array, n: Array, valid: Array) -> Array:
        valid = valid & (n >= 0) & (n % 1 == 0) & np.isfinite(shares.sum(axis=0))
        shares = np.where(valid, shares, 1.0)
        counts = rng.multinomial(
            np.where(valid, n, 0).astype(np.int64), np.moveaxis(shares / shares.sum(axis=0), 0, -1)
        )
        return np.where(valid, np.moveaxis(counts, -1, 0), np.nan)

    return _from([p, total, vectors.sums_to_one(p)], part.cells.shape, variates)


def _dirichlet(lowerer: Lowerer, part: Part, draw: Draw) -> Drawer:
    def variates(rng: np.random.Generator, a: Array) -> Array:
        a = np.where(a > 0, a, np.nan)
        # In log space, because gamma variates with a small shape underflow to 0.
        logs = np.log(rng.standard_gamma(np.nan_to_num(a) + 1)) - rng.standard_exponential(a.shape) / a
        weights = np.exp(logs - logs.max(axis=0))
        return weights / weights.sum(axis=0)

    return _from([_vector(lowerer, part, draw.arguments["a"])], part.cells.shape, variates)


def _normal_vector(lowerer: Lowerer, part: Part, draw: Draw) -> Drawer:
    covariance, valid = densities.covariance_at(lowerer, part, draw, part.frame(lowerer))
    given = [op for each in vectors.conditionals(covariance) for op in (each.variance, each.slopes)]

    def variates(rng: np.random.Generator, x: Array, is_valid: Array, *steps: Array) -> Array:
        for variance, slopes in zip(steps[::2], steps[1::2], strict=True):
            x = x + slopes * np.sqrt(variance) * rng.standard_normal(x.shape[1:])
        return np.where(is_valid, x, np.nan)

    return _from([_vector(lowerer, part, draw.arguments["mean"]), valid, *given], part.cells.shape, variates)


def _correlations(lowerer: Lowerer, part: Part, draw: Draw) -> Drawer:
    partials = [variable(str(later), (later, part.count)) for later in range(len(part.cells) - 1, 0, -1)]
    matrix = partial(evaluate, shapes.broadcast(vectors.correlation_matrix(partials, part.count), part.cells.shape))

    def variates(rng: np.random.Generator, eta: Array) -> Array:
        drawn = {}
        for column in partials:
            shape = np.where(eta > 0, eta, 1) + (column.shape[0] - 1) / 2
            drawn[column.attrs[0]] = 2 * rng.beta(shape, shape, (*column.shape, eta.shape[-1])) - 1
        return np.where(eta > 0, matrix(drawn, eta.shape[-1]), np.nan)

    return _from([lowerer.lower(draw.arguments["eta"], part.frame(lowerer))], part.cells.shape, variates)


def _permutation(lowerer: Lowerer, part: Part, draw: Draw) -> Drawer:
    return lambda _, count, rng: 1.0 + np.argsort(rng.random((*part.cells.shape, count)), axis=0)


_BUILDERS: dict[str, Callable[[Lowerer, Part, Draw], Drawer]] = {
    vectors.CATEGORICAL.name: _categorical,
    vectors.MULTINOMIAL.name: _multinomial,
    vectors.DIRICHLET.name: _dirichlet,
    vectors.MV_NORMAL.name: _normal_vector,
    vectors.LKJ.name: _correlations,
    vectors.PERMUTATION.name: _permutation,
}
