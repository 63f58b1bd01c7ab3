"""The log density of a part, one value for each of its elements."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from cogspec.errors import blame
from cogspec.ir import shapes
from cogspec.ir.core import Op, ancestry, as_op, as_truth, const
from cogspec.ir.functions import absolute, log, where
from cogspec.ir.ranges import is_finite
from cogspec.model import terms
from cogspec.model.calls import matrix_axes
from cogspec.model.distributions import vectors
from cogspec.model.distributions.family import Family, Interval
from cogspec.model.distributions.scalar import UNBOUNDED, Scalar, contains
from cogspec.model.graph import Node, TermBounds
from cogspec.model.terms import Draw, Term
from cogspec.passes.frame import Frame
from cogspec.passes.lowering import Lowerer
from cogspec.passes.parts import Part, value_term


def log_density(lowerer: Lowerer, part: Part, summed: Collection[str] = ()) -> Op:
    """It has an axis for each node in `summed` and then one for the elements, any of which may have length 1."""
    frame = part.frame(lowerer, summed)
    axes = lowerer.layout.plates.closure(part.node.plates).union(frame.states)

    def branch(dist: Term, at: Frame) -> Op:
        if isinstance(dist, terms.Unlisted):
            return lowerer.lower(dist, at)
        if isinstance(dist, terms.Choose) and part.node.joint_plates:
            condition = as_truth(lowerer.lower(dist.condition, at))
            then, otherwise = branch(dist.then, at.gated(condition)), branch(dist.otherwise, at.gated(~condition))
            return where(condition, then, otherwise)
        if isinstance(dist, terms.Choose):
            return lowerer.choose(dist, at, branch, lambda _: axes)
        assert isinstance(dist, Draw)
        density = leaf(dist, at)
        if summed and (part.node.joint_plates or _may_be_undefined(density)):
            # In a state of zero weight, an undefined argument would still spoil the gradient of the others.
            return leaf(dist, at.gated(density > -math.inf))
        return density

    def leaf(draw: Draw, at: Frame) -> Op:
        if part.node.joint_plates:
            return _joint(lowerer, part, draw, at)
        if draw.family is vectors.CATEGORICAL:
            return _categorical(lowerer, part.node, draw, at)
        return _scalar(lowerer, part, draw, at, in_mixture=bool(summed))

    with blame(part.node.position, part.node.name):
        return branch(part.dist, frame)


def _may_be_undefined(density: Op) -> bool:
    """Whether it divides by something that a state could make zero."""
    return any(
        (op.name == "pow" and not is_finite(op.range)) or (op.name == "div" and not (op.args[1] > 0).is_number(1))
        for op in ancestry([density])
        if len(op.shape) > 1
    )


def interval(lowerer: Lowerer, bounds: TermBounds, frame: Frame) -> Interval:
    lower, upper = (None if bound is None else lowerer.lower(bound, frame) for bound in bounds)
    return lower, upper


def limits(lowerer: Lowerer, part: Part, frame: Frame) -> Interval:
    """The range that censoring confines the part's values to."""
    censoring = part.node.censoring
    return (
        interval(lowerer, censoring.bounds, frame) if censoring and part.role in ("censored", "limited") else UNBOUNDED
    )


def scalar_at(lowerer: Lowerer, node: Node, draw: Draw, frame: Frame) -> Scalar:
    assert isinstance(draw.family, Family)
    arguments = {name: lowerer.lower(term, frame) for name, term in draw.arguments.items()}
    return Scalar(draw.family, draw.family.parameters(arguments), interval(lowerer, node.truncation, frame))


def _scalar(lowerer: Lowerer, part: Part, draw: Draw, frame: Frame, in_mixture: bool) -> Op:
    node = part.node
    scalar, bounds = scalar_at(lowerer, node, draw, frame), limits(lowerer, part, frame)
    if part.role == "censored":
        return scalar.log_mass(bounds, in_mixture=in_mixture)
    normaliser = None
    if any(node.truncation):
        # It can be a quadrature, so it is computed once for each set of arguments and not once a trial.
        used = [term for term in (draw, *node.truncation) if term]
        narrow, spread = frame.narrowed(frozenset().union(*map(lowerer.axes, used)))
        own = scalar_at(lowerer, node, draw, narrow)
        normaliser = spread(replace(own, truncation=UNBOUNDED).log_mass(own.truncation, in_mixture=in_mixture))
    x = lowerer.lower(value_term(lowerer.dataset, node), frame)
    return where(contains(bounds, x), scalar.log_density(x, in_mixture=in_mixture, normaliser=normaliser), -math.inf)


def _categorical(lowerer: Lowerer, node: Node, draw: Draw, frame: Frame) -> Op:
    x, arguments = lowerer.lower(value_term(lowerer.dataset, node), frame), draw.arguments
    chance = lowerer.at_level(x, draw.over[0], frame, lambda at: lowerer.lower(arguments["p"], at))
    valid = lowerer.lower(arguments["valid"], frame)
    if x.is_const:  # the states of a nested plate can run through other parents' levels
        for parent, of_level in lowerer.layout.levels[draw.over[0]].parents.items():
            valid &= const(of_level[np.nan_to_num(x.value).astype(int)] == frame.coordinates[parent])
    return where(valid, log(chance), -math.inf)


def vector_at(lowerer: Lowerer, part: Part, term: Term, frame: Frame) -> Op:
    return shapes.along(lowerer.lower(term, part.along_joint_plate(frame)), len(part.cells), frame.rank)


def matrix_at(lowerer: Lowerer, part: Part, term: Term, axes: Collection[str], frame: Frame) -> Op:
    levels = part.along_joint_plate(frame).coordinates[part.node.joint_plates[0]]
    square, count = frame, len(levels)
    for axis, coordinates in zip(axes, (levels[:, None], levels[None]), strict=False):
        square = square.at(axis, coordinates, frame.rank + 2)
    value = lowerer.lower(term, square)
    padded = (1,) * (frame.rank + 2 - len(value.shape)) + value.shape
    return shapes.broadcast(value, (count, count, *padded[2:]))


def covariance_at(lowerer: Lowerer, part: Part, draw: Draw, frame: Frame) -> tuple[Op, Op]:
    """A multivariate normal's covariance, and whether its arguments are valid apart from being definite."""
    arguments, count = draw.arguments, len(part.cells)
    term = arguments.get("cov") or arguments["corr"]
    axes = matrix_axes(lowerer.layout.plates, term, draw.over[0])
    matrix = matrix_at(lowerer, part, term, axes, frame)
    diagonal = const(np.eye(count, dtype=bool).reshape(count, count, *(1,) * frame.rank))
    fault = absolute(matrix - matrix_at(lowerer, part, term, axes[::-1], frame)) if axes else as_op(0.0)
    valid = fault <= vectors.SUM_TOLERANCE * (1 + absolute(matrix)) if axes else const(True)
    if "corr" in arguments:
        if axes:
            valid &= ~diagonal | (absolute(matrix - 1) < vectors.SUM_TOLERANCE)
        sd = vector_at(lowerer, part, arguments["sd"], frame)
        valid &= sd > 0
        matrix = where(diagonal, 1.0, matrix) * sd * shapes.reshape(sd, (count, 1, *sd.shape[1:]))
    return matrix, vectors.everywhere(vectors.everywhere(valid, matrix), shapes.row(matrix, 0))


def _joint(lowerer: Lowerer, part: Part, draw: Draw, frame: Frame) -> Op:
    own, arguments, count = value_term(lowerer.dataset, part.node), draw.arguments, len(part.cells)
    if draw.family is vectors.LKJ:
        matrix = matrix_at(lowerer, part, own, draw.over, frame)
        return vectors.lkj_log_density(matrix, lowerer.lower(arguments["eta"], frame))
    x = vector_at(lowerer, part, own, frame)
    if draw.family is vectors.PERMUTATION:
        return vectors.permutation_log_density(x)
    if draw.family is vectors.DIRICHLET:
        return vectors.dirichlet_log_density(x, vector_at(lowerer, part, arguments["a"], frame))
    if draw.family is vectors.MULTINOMIAL:
        n = lowerer.lower(arguments["n"], frame) if "n" in arguments else None
        return vectors.multinomial_log_density(x, vector_at(lowerer, part, arguments["p"], frame), n)
    if draw.family is vectors.MV_NORMAL:
        covariance, valid = covariance_at(lowerer, part, draw, frame)
        mean = vector_at(lowerer, part, arguments["mean"], frame)
        return where(valid, vectors.normal_log_density(x, mean, covariance), -math.inf)
    each = scalar_at(lowerer, part.node, draw, frame).log_density(x, in_mixture=bool(frame.states))
    density = shapes.sum_first(shapes.along(each, count, frame.rank)) + math.lgamma(count + 1)
    if count == 1:
        return density
    earlier, later = shapes.rows(x, 0, count - 1), shapes.rows(x, 1, count)
    return where(vectors.everywhere(earlier <= later, later), density, -math.inf)
