"""How far the data raise one side of a hypothesis above the model as written: its posterior share over its prior one."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from cogspec.analysis.evidence import claims, source
from cogspec.analysis.evidence.claims import Claim, Equality, Place
from cogspec.analysis.evidence.estimate import Estimate, Unknown
from cogspec.analysis.evidence.posterior import Share, counted, most_precise, upper_bound, with_event_observed
from cogspec.analysis.evidence.prior import Prior, Rare
from cogspec.analysis.evidence.slices import NoPivot
from cogspec.analysis.evidence.source import Recipe
from cogspec.analysis.evidence.space import Space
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


class Sides:
    def __init__(self, results: Results, compiled: Compiled, plan: Plan, *, is_thorough: bool = True) -> None:
        """Without `is_thorough`, events are only counted."""
        self.results, self.compiled, self._recipe, self._is_thorough = results, compiled, Recipe(plan), is_thorough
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
            return most_precise(self._posterior_estimators(claim))
        assert claim.event
        values = self.posterior_values(claim.place, claim.event)
        holds = (values != 0) & np.isfinite(values)

        def estimators() -> Iterator[Callable[[], Estimate]]:
            yield lambda: counted(np.where(holds, 0.0, -np.inf), self._space)
            if self._is_thorough:
                yield lambda: most_precise(self._posterior_estimators(claim))

        try:
            return most_precise(estimators())
        except Unknown:
            return upper_bound(holds)

    def _posterior_estimators(self, claim: Claim) -> Iterator[Callable[[], Estimate]]:
        pruned, recipe = self.compiled.pruned, self._recipe_for(claim, self.compiled)
        for term in claim.terms:
            for name, read in claim.place.cells_read(term, pruned.evidence.placeholders).items():
                if (read & ~pruned.latent.get(name, np.False_)).any():
                    recipe = replace(recipe, keep=recipe.keep | {name})
        if recipe.keep:
            recipe = self._recipe_for(claim, recipe.compile(self.results.dataset), recipe.keep)
        space = self._space if recipe == self._recipe else self._refit(recipe, frozenset())
        return self._share(claim, space, recipe).estimators(may_bridge=not self.results.record.unidentified)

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
        found: Estimate | None = None
        try:
            found = self.prior.share(claim)
            if found.error < _PRECISE_PRIOR or claim.equalities or not self._may_fit_prior:
                return found
        except (NoPivot, Rare) as failure:
            is_joint = any(self._graph.nodes[name].joint_plates for name in claim.sources)
            if not (self._may_fit_prior and (is_joint or isinstance(failure, Rare))):
                raise
            reason = failure if isinstance(failure, Rare) else None
        try:
            recipe = Recipe(self._recipe.plan, claim.sources)
            space = self._refit(recipe, frozenset(terms.nodes_in(*claim.terms)))
            bridged = most_precise(self._share(claim, space, recipe).estimators(may_bridge=True))
        except Unknown as failure:
            if found:
                return found
            raise reason or failure from None
        return found if found and found.error < bridged.error else replace(bridged, methods=frozenset())

    @property
    def _may_fit_prior(self) -> bool:
        return self._is_thorough and not self.prior.is_partly_invalid
