"""What the posterior says of a claim. Cheap estimators go first, and the most precise of those tried is kept."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from cogspec.analysis.evidence.bridge import bridge
from cogspec.analysis.evidence.claims import Claim, distance_from, margin_of
from cogspec.analysis.evidence.curves import Curves
from cogspec.analysis.evidence.estimate import AIM, Estimate, Unknown, effective_size, mean_of, tail_shape
from cogspec.analysis.evidence.particles import FEW_COORDINATES, NOWHERE, MissedMode, confined, polish, settle
from cogspec.analysis.evidence.slices import Equation, Slice
from cogspec.analysis.evidence.space import Block, Space
from cogspec.data.dataset import Dataset, Observations
from cogspec.inference.diagnostics import LEAST_ESS
from cogspec.ir import shapes
from cogspec.ir.core import Op, as_op, as_truth, const
from cogspec.ir.functions import square
from cogspec.ir.primitives import Array
from cogspec.model import terms
from cogspec.model.distributions import BUILT_IN
from cogspec.model.graph import Node, Reading
from cogspec.passes.compiler import Compiled
from cogspec.spec import syntax

type Attempt = tuple[Callable[[], Estimate], float]
"""An estimator, and the error above which it is worth running."""
type Puller = Callable[[Space, Op], Array]
"""Samples the posterior with a penalty taken off its log density."""

GOOD_ENOUGH = 1.6 * AIM

_TOO_FEW_FOR_CURVES = 8
"""Coordinates. Up to here, a bridge is both cheaper and more precise than conditioning on curves."""
_PULL = 0.2
"""How close the sampler is pulled to a claim, in standard deviations of the posterior."""
_LIGHT_TAIL = 0.4
_LEAST_HITS = 30
_AGREEMENT = 4.0
_LEEWAY = 20.0


def counted(log_chances: Array, space: object, method: str = "count") -> Estimate:
    """The mean of each draw's probability of an event, (chains, draws)."""
    hits = np.exp(log_chances).mean() * effective_size(np.exp(log_chances))
    # A small mean of small chances may be missing the few large ones that make up the truth.
    is_constant = np.isfinite(log_chances).all() and np.ptp(log_chances) < 1e-9
    if not (hits > _LEAST_HITS or is_constant):
        raise Unknown("too few draws meet it")
    found = mean_of(log_chances, space, method)
    # Draws that all agree do not prove that none could differ.
    return found + Estimate(0.0, {object(): 1 / hits}) if method == "count" else found


def upper_bound(holds: Array) -> Estimate:
    """For a probability that few draws or none bear on. It errs about once in a thousand times."""
    worth = min(effective_size(holds.astype(float)), LEAST_ESS)
    hits = holds.mean() * worth
    return Estimate(math.log(min(1.0, (hits + 3 * math.sqrt(hits) + 7) / worth)), {}, frozenset(["count"]), drift=-1.0)


def most_precise(attempts: Iterable[Attempt]) -> Estimate:
    """Estimates that disagree have their disagreement added to the error."""
    found: list[Estimate] = []
    failure = Unknown("no method applies to it")
    for estimator, worth_it_above in attempts:
        try:
            if all(each.error > worth_it_above for each in found):
                found.append(estimator())
        except MissedMode:
            raise
        except Unknown as error:
            failure = error
    if not found:
        raise failure
    best = min(found, key=lambda each: each.error)
    gaps = [abs(gap.log) for other in found if abs((gap := other - best).log) > _AGREEMENT * gap.error]
    return best + Estimate(0.0, {object(): max(gaps, default=0.0)})


def with_event_observed(dataset: Dataset, claim: Claim) -> Dataset:
    """The event as one more datum, so that the compiler sums discrete nodes over the event alone."""
    assert claim.event
    name, place, event = "the event", claim.place, claim.event
    dist = terms.Draw(event.plates, None, BUILT_IN["Bernoulli"], ("p",), (terms.call("!=", event, terms.constant(0)),))
    node = Node(name, None, place.plates, dist=dist, readings=(Reading(syntax.Number(None, 1.0, "1")),))
    values = np.full(dataset.layout.domain(place.plates).size, np.nan)
    values[place.position] = 1
    graph = replace(dataset.graph, nodes=dataset.graph.nodes | {name: node}, _sources={})
    return replace(dataset, graph=graph, observed=dataset.observed | {name: Observations(values)})


class Share:
    """The estimators of a claim's probability or, if it has equalities, of the density of their gaps at 0."""

    def __init__(self, claim: Claim, space: Space, restricted: Compiled | None) -> None:
        """`restricted` is the model with the event observed, for an event on nodes that are summed out."""
        values, self.rng = space.compiled.program.values, space.rng
        gaps = [claim.place.lower(each.gap, values) for each in claim.equalities]
        event = claim.place.lower(claim.event, values) if claim.event and not restricted else as_op(1.0)
        self.block: Block = space.whole if restricted else space.around([*gaps, event])
        self.narrowed = Space(restricted, space.positions, space.tuning, self.rng).whole if restricted else self.block
        self._distance = self.block.scalar(distance_from(event))
        self._margin = margin_of(as_truth(event))
        self._misses = [(gap, gap) for gap in gaps] + [(distance_from(event), self._margin)] * (not event.is_const)
        equations = [
            Equation(self.block.scalar(gap), self.block.reads(gap), each.offset, each.tolerance, each.has_kinks)
            for gap, each in zip(gaps, claim.equalities, strict=True)
        ]
        self.slice = Slice.through(equations, self.block.points) if equations else None

    def attempts(self, good_enough: float, may_bridge: bool, pull: Puller | None) -> Iterator[Attempt]:
        is_large, is_plain = self.block.size > _TOO_FEW_FOR_CURVES or not may_bridge, self.narrowed is self.block
        if self.slice is None:
            yield self.by_counting, 0
            if is_large and is_plain:
                yield self.probability_on_curves, GOOD_ENOUGH
        elif self.slice.others.size == 0 and may_bridge:
            yield self.at_the_point, 0
            return
        elif is_large and len(self.slice.pivots) == 1:
            yield self.ordinate_on_curves, 0
        if not (may_bridge and self.block.size):
            return
        if self.block.size <= FEW_COORDINATES:
            yield self.by_bridge, GOOD_ENOUGH
            return
        if pull and is_plain and not self.block.space.compiled.program.held:
            yield lambda: self.by_bridge(pull), good_enough
        yield self.by_rough_bridge, 0.1

    def _by_chain(self, values: Array) -> Array:
        return values.reshape(self.block.draws.shape[1:])

    def _log_holds(self, points: Array) -> Array:
        return np.where(self._distance(points) == 0, 0.0, -np.inf)

    def _inside(self, points: Array) -> Array:
        return self.narrowed.log_density(points) + self._log_holds(points)

    def _target(self, others: Array) -> tuple[Array, Array]:
        points, factor = self.slice.lift(others) if self.slice else (others, 0.0)
        return self.narrowed.log_density(points) + factor, self._distance(points)

    def by_counting(self) -> Estimate:
        points = self.block.points
        if self.narrowed is self.block:
            return counted(self._by_chain(self._log_holds(points)), self.block.space)
        chances = self._by_chain(self.narrowed.log_density(points) - self.block.log_density(points))
        return counted(chances, self.block.space, "conditional")

    def probability_on_curves(self) -> Estimate:
        points, rows = self.block.points, self.block.reads(self._margin)
        margins = self.block.scalar(self._margin)(points)
        if not rows.size or not np.isfinite(margins).all():
            raise Unknown("too few draws meet it")
        row = rows[np.argmax(np.abs(points[rows] @ (margins - margins.mean())) / points[rows].std(axis=1))]
        chances = Curves(self.block, row, lambda along: along).log_probabilities(self._log_holds)
        return counted(self._by_chain(chances), self.block.space, "conditional")

    def _curves_to_slice(self) -> Curves:
        assert self.slice
        pivot, middle = self.slice.pivots[0], np.median(self.block.points, axis=1)
        along = self.block.points[pivot.row]
        grid = np.linspace(along.min(), along.max(), 200)
        gaps = np.nan_to_num(pivot.residual(np.tile(middle[:, None], grid.size), grid), posinf=0, neginf=0)
        return Curves(self.block, pivot.row, lambda values: np.interp(values, grid, gaps))

    def ordinate_on_curves(self) -> Estimate:
        assert self.slice
        curves = self._curves_to_slice()
        others = curves.origins[self.slice.others]
        logs = confined(self._target)(others) - curves.log_integrals()
        if not tail_shape(logs) < _LIGHT_TAIL:
            raise Unknown("it is too far from the draws")
        found = mean_of(self._by_chain(logs), self.block.space, "conditional")
        return replace(found, drift=self.slice.drift(self._inside, others, logs))

    def at_the_point(self) -> Estimate:
        assert self.slice
        nothing = np.zeros((0, 1))
        if not math.isfinite(height := float(confined(self._target)(nothing)[0])):
            raise Unknown(NOWHERE)
        return Estimate(height, drift=self.slice.drift(self._inside, nothing)) - self.block.integral()

    def _start(self) -> Array:
        points = self.block.points
        if not self.slice:
            return points
        # Both where the draws are and where their trend leads, in case either is impossible.
        return np.hstack([points[:, ::2], self._curves_to_slice().origins[:, 1::2]])[self.slice.others]

    def _near(self, pull: Puller) -> Array:
        penalty = as_op(0.0)
        for miss, measure in self._misses:
            low, high = np.nanquantile(self.block.scalar(measure)(self.block.points), [0.16, 0.84])
            penalty += shapes.total(square(miss / const(_PULL * (high - low) / 2 or 1.0))) / 2
        points = pull(self.block.space, penalty)[self.block.coordinates]
        return points[self.slice.others] if self.slice else points

    def by_rough_bridge(self) -> Estimate:
        found = self.by_bridge()
        return found + Estimate(0.0, {object(): max(0.05, 3 * found.error)})

    def by_bridge(self, pull: Puller | None = None) -> Estimate:
        whole = self.block.integral()
        if pull:
            proposal, draws = polish(self._target, self._near(pull), self.rng)
        else:
            proposal, draws = settle(self._target, self._start(), self.rng)
        part = bridge(confined(self._target), proposal, draws, self.rng, AIM, self.block.most_points)
        drift = self.slice.drift(self._inside, draws[:, 0]) if self.slice else 0.0
        found = replace(part, drift=drift) - whole
        if found.log - 4 * found.error > self._most_credible() and drift < 0.01:
            raise MissedMode
        return found

    def _most_credible(self) -> float:
        """The largest log share that the draws leave room for, from the box round the slice that holds 1% of them."""
        if not self.slice:
            return AIM
        gaps = np.abs([pivot.equation.gap(self.block.points) for pivot in self.slice.pivots])
        scales = np.nanmedian(gaps, axis=1)
        reach = np.nanquantile((gaps / scales[:, None]).max(axis=0), 0.01)
        return math.log(0.01 * _LEEWAY) - np.log(reach * scales).sum()
