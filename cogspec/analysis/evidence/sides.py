"""One side of a hypothesis: its shares of the prior and of the posterior, whose ratio is its Bayes factor."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from cogspec.analysis.evidence import claims, source
from cogspec.analysis.evidence.claims import Claim, Equality, Place
from cogspec.analysis.evidence.estimate import Estimate, Unknown
from cogspec.analysis.evidence.particles import MissedMode
from cogspec.analysis.evidence.posterior import (
    GOOD_ENOUGH,
    Attempt,
    Share,
    counted,
    most_precise,
    upper_bound,
    with_event_observed,
)
from cogspec.analysis.evidence.prior import Prior, Rare
from cogspec.analysis.evidence.slices import NoPivot
from cogspec.analysis.evidence.source import Recipe
from cogspec.analysis.evidence.space import Space, thinned
from cogspec.analysis.results import Results
from cogspec.errors import listing
from cogspec.ir.primitives import Array
from cogspec.model import terms
from cogspec.model.terms import Term
from cogspec.passes.compiler import Compiled
from cogspec.passes.plan import Plan

_INSIDE = 1e-6
"""How far inside a bound its limit is taken, in widths of the posterior."""
_PRECISE_PRIOR = 0.015
_MOST_PATIENT, _MOST_THOROUGH = 10, 100
"""Tests. Beyond the first, an error of 3% will do if a smaller one needs sampling. Beyond the second, none is done."""


class Sides:
    def __init__(self, results: Results, compiled: Compiled, plan: Plan, tests: int = 1) -> None:
        """The more tests there are, the less work each gets."""
        self.results, self.compiled, self._recipe = results, compiled, Recipe(plan)
        self._is_thorough, self._is_patient = tests <= _MOST_THOROUGH, tests <= _MOST_PATIENT
        self._rng, self._graph = np.random.default_rng([results.record.seed, 2]), results.dataset.graph
        self.prior = Prior(results, compiled, self._rng)
        self._refits: dict[tuple[Recipe, frozenset[str]], Space | Unknown] = {}

    @cached_property
    def _space(self) -> Space:
        return source.own_space(self.results, self.compiled, self._rng)

    def posterior_values(self, place: Place, term: Term) -> Array:
        return source.posterior_values(self.results, self.compiled, place, term)

    def claim(self, place: Place, side: Term) -> Claim:
        evidence = self.compiled.pruned.evidence
        for name, read in place.cells_read(side, evidence.placeholders).items():
            if (known := np.flatnonzero(read & ~evidence.unknown(name))).size:
                raise Unknown(f"{self.results.dataset.element(name, known[0])} is observed, so it is not in question")
            if name in self.results.record.unidentified:
                raise Unknown(f"{name} is unidentified")
        if not self._graph.sources(side):
            raise Unknown("it involves no parameter")
        parts = {part: self._equality(place, part) for part in claims.conjuncts(side)}
        event = claims.conjunction([part for part, equality in parts.items() if not equality])
        return Claim(place, [equality for equality in parts.values() if equality], event)

    def _equality(self, place: Place, part: Term) -> Equality | None:
        if not (sides := claims.sides_of_equality(self._graph, part)):
            return None
        gap = terms.call("-", *sides)
        before, has_kinks = self.prior.values(place, gap), claims.has_kinks(self._graph, gap)
        left, right = (self.posterior_values(place, side) for side in sides)
        if has_kinks and ((before == 0).any() or (left == right).any()):
            return None
        if not (is_defined := np.isfinite(left - right)).any():
            raise Unknown("its value is undefined")
        low, middle, high = np.quantile((left - right)[is_defined], [0.16, 0.5, 0.84])
        size = float(np.median(np.minimum(np.abs(left), np.abs(right))[is_defined]))
        side = int((before > 0).any()) - int((before < 0).any())
        width = min(high - low, abs(middle)) if side else high - low
        offset = side * max(_INSIDE * width, 1e-10 * size)
        return Equality(gap, offset, max(1e-6 * _INSIDE * width, 4e-16 * size, 1e-300), has_kinks)

    def after(self, claim: Claim) -> Estimate:
        """The claim's posterior share."""
        if claim.equalities:
            return most_precise(self._posterior_attempts(claim))
        assert claim.event
        values = thinned(self.posterior_values(claim.place, claim.event))
        holds = (values != 0) & np.isfinite(values)
        attempts: list[Attempt] = [
            (lambda: counted(np.where(holds, 0.0, -np.inf), self._space), 0),
            (lambda: most_precise(self._posterior_attempts(claim)), GOOD_ENOUGH),
        ]
        try:
            return most_precise(attempts if self._is_thorough else attempts[:1])
        except MissedMode:
            raise
        except Unknown:
            return upper_bound(holds)

    def _attempts(self, claim: Claim, space: Space, recipe: Recipe, may_bridge: bool = True) -> Iterator[Attempt]:
        pull = partial(source.pulled, self.results.record.backend) if self._is_thorough else None
        return self._share(claim, space, recipe).attempts(GOOD_ENOUGH if self._is_patient else 0.03, may_bridge, pull)

    def _posterior_attempts(self, claim: Claim) -> Iterator[Attempt]:
        pruned, recipe = self.compiled.pruned, self._recipe_for(claim, self.compiled)
        for term in claim.terms:
            for name, read in claim.place.cells_read(term, pruned.evidence.placeholders).items():
                if (read & ~pruned.latent.get(name, np.False_)).any():
                    recipe = replace(recipe, keep=recipe.keep | {name})
        if recipe.keep:
            recipe = self._recipe_for(claim, recipe.compile(self.results.dataset), recipe.keep)
        space = self._space if recipe == self._recipe else self._refit(recipe, frozenset())
        return self._attempts(claim, space, recipe, may_bridge=not self.results.record.unidentified)

    def _recipe_for(self, claim: Claim, compiled: Compiled, keep: frozenset[str] = frozenset()) -> Recipe:
        """An equality needs its nodes to be sampled, not summed out."""
        summed = self._graph.sources(*(each.gap for each in claim.equalities)) & {
            name for found in compiled.sums for name in found.nodes
        }
        plan = self._recipe.plan
        has_discrete = any(self._graph.nodes[name].is_discrete for name in summed)
        return Recipe(replace(plan, thresholds=False, sum_out=not has_discrete) if summed else plan, keep)

    def _refit(self, recipe: Recipe, prior_of: frozenset[str]) -> Space:
        if (key := (recipe, prior_of)) not in self._refits:
            dataset = source.without_data(self.results.dataset, prior_of) if prior_of else self.results.dataset
            try:
                self._refits[key] = source.refitted(self.results, dataset, recipe, self._rng)
            except Unknown as failure:
                self._refits[key] = failure
        if isinstance(found := self._refits[key], Unknown):
            raise found
        return found

    def _share(self, claim: Claim, space: Space, recipe: Recipe) -> Share:
        program = space.compiled.program
        if not claim.event or not (summed := self._graph.sources(claim.event) - program.values.keys()):
            return Share(claim, space, None)
        restricted = recipe.compile(with_event_observed(space.compiled.dataset, claim))
        if (restricted.program.slices, restricted.log_jacobian) != (program.slices, space.compiled.log_jacobian):
            raise Unknown(f"{listing(sorted(summed))} cannot be summed out under it")
        return Share(claim, space, restricted)

    def before(self, claim: Claim) -> Estimate:
        """The claim's prior share. What forward draws cannot measure is bridged, from a fit of the prior alone."""
        try:
            found = self.prior.share(claim)
        except Rare as failure:
            return self._from_fitted_prior(claim, failure)
        except NoPivot as failure:
            if any(self._graph.nodes[name].joint_plates for name in claim.sources):
                return self._from_fitted_prior(claim, failure)
            raise
        if found.error > _PRECISE_PRIOR and not claim.equalities:
            with suppress(Rare):
                return min(found, self._from_fitted_prior(claim, Rare()), key=lambda each: each.error)
        return found

    def _from_fitted_prior(self, claim: Claim, failure: Unknown) -> Estimate:
        if not self._is_thorough or self.prior.is_partly_invalid:
            raise failure
        try:
            recipe = Recipe(self._recipe.plan, claim.sources)
            space = self._refit(recipe, frozenset(terms.nodes_in(*claim.terms)))
            return replace(most_precise(self._attempts(claim, space, recipe)), methods=frozenset())
        except Unknown as second:
            raise failure if isinstance(failure, Rare) else second from None
