"""Expresses every continuous latent cell as a function of unconstrained numbers, with the log Jacobian."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from cogspec.ir import shapes
from cogspec.ir.core import Op, ancestry, apply, as_op, const, variable, variables_of
from cogspec.ir.functions import assume, exp, log, logsumexp_first, softplus, sqrt, where
from cogspec.ir.primitives import Array
from cogspec.ir.ranges import ALMOST_ONE, HUGE, TINY
from cogspec.model.distributions import vectors
from cogspec.model.distributions.continuous import log_bound, map_bounds
from cogspec.model.distributions.family import Family, Interval
from cogspec.model.distributions.integration import constrain
from cogspec.model.terms import Draw
from cogspec.passes import densities, supports
from cogspec.passes.centring import Centring, recentre, soft_clamp
from cogspec.passes.lowering import Lowerer
from cogspec.passes.parts import Part
from cogspec.passes.tighten import Bound, tightest

_STRAIGHT_WIDTHS = 14


@dataclass
class Expander:
    """`lowerer.values` holds the transformed earlier nodes, and placeholders for those that a transform may not use."""

    lowerer: Lowerer
    placeholders: dict[str, Op]
    reparameterise: bool
    sites: dict[str, list[Op]] = field(default_factory=dict)
    centrings: list[Centring] = field(default_factory=list)
    tightened: set[str] = field(default_factory=set)

    def expand(self, part: Part, latent: Array, bounds: list[Bound]) -> tuple[Op, Array, Op]:
        """The values, the cells that they belong to, and the log Jacobian."""
        family = part.node.draws[0].family
        if part.role == "observed":
            cells = part.cells[latent[part.cells]]
            return self.site(part, cells.size), cells, as_op(0.0)
        if family is vectors.DIRICHLET:
            x, slope = self.simplex(part)
        elif family is vectors.LKJ:
            x, slope = self.correlations(part)
        elif family is vectors.MV_NORMAL:
            x, slope = self.normal_vector(part)
        else:
            x, slope = self.ordered(part) if part.node.ordered else self.scalar(part, bounds)
        return shapes.flat(x, part.cells.shape), part.cells.ravel(), slope

    def site(self, part: Part, *shape: int) -> Op:
        own = self.sites.setdefault(part.node.name, [])
        own.append(variable(f"{part.node.name}.free{len(own) or ''}", (math.prod(shape),)))
        return shapes.reshape(own[-1], shape)

    def may_use(self, *ops: Op) -> bool:
        return not variables_of(*ops).keys() & self.placeholders.keys()

    def support(self, part: Part) -> Interval:
        exact = supports.support(self.lowerer, part)
        loose = supports.as_interval(supports.extent(exact))
        lower, upper = (a if a is None or self.may_use(a) else b for a, b in zip(exact, loose, strict=True))
        return lower, upper

    def location_scale(self, part: Part) -> tuple[Op, Op, bool] | None:
        draw = part.dist
        if not (self.reparameterise and isinstance(draw, Draw) and isinstance(draw.family, Family)):
            return None
        if not draw.family.location_scale:
            return None
        location, scale = draw.family.location_scale(
            densities.scalar_at(self.lowerer, part.node, draw, part.frame(self.lowerer)).p
        )
        return (location, scale, draw.family.on_log_scale) if self.may_use(location, scale) else None

    def scalar(self, part: Part, implied: list[Bound]) -> tuple[Op, Op]:
        own, free = self.support(part), self.site(part, part.count)
        values = {self.placeholders[name]: value for name, value in self.lowerer.values.items()}
        implied = [bound for bound in implied if self.may_use(shapes.substitute(bound.limit, values))]
        bounds = (
            tightest(implied, False, part.cells, own[0], values),
            tightest(implied, True, part.cells, own[1], values),
        )
        if any(new is not old for new, old in zip(bounds, own, strict=True)):
            self.tightened.add(part.node.name)
        form = self.location_scale(part)
        if form and not (form[0].is_const and form[1].is_const):
            location, scale, on_log_scale = form
            if on_log_scale:
                bounds = map_bounds(
                    log_bound, (None if bounds[0] is None or bounds[0].is_number(0) else bounds[0], bounds[1])
                )
            x, slope = self.centred(part, free, location, scale, bounds)
            return (exp(x), slope + x) if on_log_scale else (_within(x, own), slope)
        if form and bounds[0] is None and bounds[1] is None:
            return form[0] + form[1] * free, shapes.broadcast(log(form[1]), (part.count,))
        if (straddled := _straddling(bounds)) and self.reparameterise:
            # A range around 0 usually holds a location, and locations trade off along straight lines.
            width = (straddled[1] - straddled[0]) / _STRAIGHT_WIDTHS
            x, steepness = soft_clamp(free, (straddled[0] + straddled[1]) / 2, width, bounds)
            return _within(x, own), shapes.broadcast(log(width) + steepness, free.shape)
        if form and not form[2] and bounds[1] is None:
            # Chains then start at the prior's scale and not at 1, where a likelihood may be all cliffs.
            free += log(form[1])
        x, slope = constrain(free, bounds)
        return x if all(bound is None or bound.is_const for bound in bounds) else _within(x, own), slope

    def centred(self, part: Part, free: Op, location: Op, scale: Op, bounds: Interval) -> tuple[Op, Op]:
        x, slope, centring = recentre(self.sites[part.node.name][-1], location, scale, bounds)
        self.centrings.append(centring)
        return x, shapes.broadcast(slope, free.shape)

    def ordered(self, part: Part) -> tuple[Op, Op]:
        free, count = self.site(part, *part.cells.shape), len(part.cells)
        is_gap = const((np.arange(count) > 0)[:, None])
        rising = shapes.cumsum_first(shapes.broadcast(where(is_gap, exp(free) * (2 / count), free - 1), free.shape))
        gaps = where(is_gap, free + math.log(2 / count), 0.0)
        bounds, form = self.support(part), self.location_scale(part)
        if form and bounds[0] is None and bounds[1] is None and form[0].is_const and form[1].is_const:
            return form[0] + form[1] * rising, gaps + log(form[1])
        x, slope = constrain(rising, bounds)
        return x, gaps + slope

    def simplex(self, part: Part) -> tuple[Op, Op]:
        count, rows = part.cells.shape
        if count == 1:
            return const(np.ones((1, rows))), as_op(0.0)
        logits = shapes.concat([self.site(part, count - 1, rows), const(np.zeros((1, rows)))])
        logs = assume(logits - logsumexp_first(logits), -HUGE, 0.0)
        return exp(logs), logs

    def correlations(self, part: Part) -> tuple[Op, Op]:
        columns = [self.site(part, later, part.count) for later in range(len(part.cells) - 1, 0, -1)]
        slope = as_op(0.0)
        for free in columns:
            slope += (free.shape[0] + 1) * shapes.sum_first(math.log(2) - free - softplus(-2 * free))
        return vectors.correlation_matrix([apply("tanh", free) for free in columns], part.count), slope

    def normal_vector(self, part: Part) -> tuple[Op, Op]:
        """Each element is centred as a normal given those before it."""
        draw, frame = part.dist, part.frame(self.lowerer)
        if self.reparameterise and isinstance(draw, Draw):
            mean = densities.vector_at(self.lowerer, part, draw.arguments["mean"], frame)
            covariance, _ = densities.covariance_at(self.lowerer, part, draw, frame)
            if self.may_use(mean, covariance):
                elements, total = [], as_op(0.0)
                for index, given in enumerate(vectors.conditionals(covariance)):
                    location, free = shapes.row(mean, index), self.site(part, part.count)
                    x, slope = self.centred(part, free, location, sqrt(given.variance), (None, None))
                    mean += given.slopes * (x - location)
                    elements.append(x)
                    total += slope
                return shapes.stack(elements), total
        return self.site(part, *part.cells.shape), as_op(0.0)


def _straddling(bounds: Interval) -> tuple[Op, Op] | None:
    lower, upper = bounds
    if lower is None or upper is None or not (lower.is_const and upper.is_const):
        return None
    return (lower, upper) if lower.range[1] < 0 < upper.range[0] else None


def _within(x: Op, bounds: Interval) -> Op:
    """Tells the simplifier what a transform guarantees, so that checks of the support are not compiled."""
    low, high = supports.extent(bounds)
    return assume(x, TINY if low == 0 else low, ALMOST_ONE if high == 1 else high)


def only_through_jumps(factors: Collection[Op], name: str) -> bool:
    """Whether the factors depend on the node, but give it no gradient."""
    smooth = ancestry(factors, lambda op: () if op.is_bool or op.name in ("floor", "sign") else op.args)
    return name in variables_of(*factors) and not any(op.name == "variable" and op.attrs[0] == name for op in smooth)
