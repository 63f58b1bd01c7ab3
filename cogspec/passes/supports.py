"""The values that a part can take."""

import math

import numpy as np

from cogspec.ir.core import Op, const, variable
from cogspec.ir.primitives import Array
from cogspec.ir.ranges import FINITE, HUGE, Range
from cogspec.model import terms
from cogspec.model.distributions import vectors
from cogspec.model.distributions.family import Family, Interval
from cogspec.model.distributions.scalar import intersect
from cogspec.model.graph import Node
from cogspec.passes import densities
from cogspec.passes.lowering import Lowerer
from cogspec.passes.parts import Part, parts_of


def support(lowerer: Lowerer, part: Part) -> Interval:
    """Exact for a plain distribution; for a conditional one, constants that cover every branch."""
    frame = part.frame(lowerer)
    draws = terms.draws_of(part.dist)
    if isinstance(draws[0].family, Family):
        each = [densities.scalar_at(lowerer, part.node, draw, frame).support for draw in draws]
        own = each[0] if len(each) == 1 else _hull(each)
        return intersect(own, densities.limits(lowerer, part, frame))
    family, arguments = draws[0].family, draws[0].arguments
    if family is vectors.MULTINOMIAL:
        return const(0.0), lowerer.lower(arguments["n"], frame) if "n" in arguments and len(draws) == 1 else None
    if family is vectors.MV_NORMAL:
        return None, None
    levels = len(lowerer.layout.levels[draws[0].over[0]])
    fixed = {"Categorical": (0, levels - 1), "Permutation": (1, len(part.cells)), "Dirichlet": (0, 1), "LKJ": (-1, 1)}
    lower, upper = fixed[family.name]
    return const(lower), const(upper)


def extent(bounds: Interval) -> Range:
    lower, upper = bounds
    return -HUGE if lower is None else max(lower.range[0], -HUGE), HUGE if upper is None else min(upper.range[1], HUGE)


def as_interval(bounds: Range) -> Interval:
    return None if bounds[0] <= -HUGE else const(bounds[0]), None if bounds[1] >= HUGE else const(bounds[1])


def _cover(ranges: list[Range]) -> Range:
    return min(low for low, _ in ranges), max(high for _, high in ranges)


def _hull(intervals: list[Interval]) -> Interval:
    return as_interval(_cover(list(map(extent, intervals))))


def placeholder(lowerer: Lowerer, node: Node) -> Op:
    """A variable that stands for all of the node's cells, in the range that its distribution gives."""
    size = lowerer.dataset.domain(node.name).size
    parts = parts_of(lowerer, node, "latent", np.ones(size, dtype=bool))
    bounds = _cover([extent(support(lowerer, part)) for part in parts])
    return variable(node.name, (size,), bounds if bounds[0] < bounds[1] else FINITE)


def candidates(lowerer: Lowerer, part: Part) -> tuple[Array, Array]:
    """For each cell of a discrete part, the least value and how many follow it, which may be infinite."""
    node = part.node
    if node.level_of:
        frame = part.frame(lowerer)
        members = frame.members(node.level_of, lowerer.layout.plates[node.level_of].ancestors)
        members = np.broadcast_to(members, (len(members), part.count))
        return members[0].astype(float), members.max(axis=0) - members[0] + 1.0
    bounds = support(lowerer, part)
    least, most = (
        np.broadcast_to(bound.value if bound is not None and bound.is_const else limit, part.count)
        for bound, limit in zip(bounds, extent(bounds), strict=True)
    )
    is_bounded = (least > -HUGE) & (most < HUGE)
    least = np.ceil(np.where(least > -HUGE, least, np.minimum(most, 0)))
    return least, np.where(is_bounded, np.maximum(np.floor(most) - least + 1, 1), math.inf)
