"""What the prior says of a claim, from forward draws. The prior is renormalised over its valid part."""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from cogspec.analysis.evidence.claims import Claim, Place
from cogspec.analysis.evidence.estimate import AIM, HEAVY_TAIL, Estimate, Unknown, log_mean_exp, tail_shape
from cogspec.analysis.evidence.weigher import Weigher
from cogspec.analysis.results import Results
from cogspec.inference.completer import Cells, Completer
from cogspec.inference.completion import prior_completer
from cogspec.ir.evaluate import evaluate
from cogspec.ir.primitives import Array
from cogspec.model.terms import Term
from cogspec.passes.compiler import Compiled

_FIRST, _SCREENED = 2000, 300
_MOST_DRAWS, _MOST_NUMBERS, _BATCH_NUMBERS = 2_000_000, 40_000_000, 2_000_000
_LEAST_HITS = 20


class Rare(Unknown):
    """Forward draws seldom or never meet the claim."""


class Prior:
    def __init__(self, results: Results, compiled: Compiled, rng: np.random.Generator) -> None:
        self._results, self._pruned, self._rng = results, compiled.pruned, rng
        self._graph, self._placeholders = compiled.dataset.graph, compiled.pruned.evidence.placeholders
        self._needed: dict[str, Array] = {}
        for part in self._pruned.densities:
            name = part.node.name
            self._needed[name] = np.union1d(self._needed.get(name, np.zeros(0, int)), part.cells)
        self._first: dict[frozenset[str], dict[str, Cells]] = {}

    @cached_property
    def _completer(self) -> Completer:
        return prior_completer(self._pruned.evidence)

    def _lineage(self, sources: Iterable[str]) -> frozenset[str]:
        names = {name for source in sources for name in (source, *self._graph.ancestors(source))}
        return frozenset(name for name in names if self._graph.nodes[name].dist)

    def _draw(self, names: frozenset[str], count: int) -> dict[str, Cells]:
        wanted = {name: np.arange(self._placeholders[name].size) for name in self._graph.nodes if name in names}
        return self._completer.complete({}, count, wanted, self._rng)

    def _first_draws(self, names: frozenset[str]) -> dict[str, Cells]:
        if names not in self._first:
            self._first[names] = self._draw(names, _FIRST)
        return self._first[names]

    def values(self, place: Place, term: Term) -> Array:
        """Draws of a term."""
        draws = self._first_draws(self._lineage(self._graph.sources(term)))
        inputs = {name: cells.values for name, cells in draws.items()}
        return evaluate(place.lower(term, self._placeholders), inputs, _FIRST).ravel()

    def _is_invalid(self, draws: Mapping[str, Array]) -> Array:
        """A draw that overflows or underflows, as those of Gamma(0.001, 0.001) do, is valid in exact arithmetic."""
        undefined, extreme = np.zeros(1, dtype=bool), np.zeros(1, dtype=bool)
        for name, values in draws.items():
            undefined = undefined | np.isnan(values).any(axis=0)
            if name in self._pruned.latent and not self._graph.nodes[name].is_discrete:
                extreme = extreme | ((np.abs(values) < 1e-300) | (np.abs(values) > 1e300)).any(axis=0)
        return undefined & ~extreme

    def _invalid_given(self, given: Mapping[str, Cells], count: int) -> Array:
        drawn = self._completer.complete(given, count, self._needed, self._rng)
        return np.broadcast_to(self._is_invalid({name: cells.values for name, cells in drawn.items()}), count)

    @cached_property
    def is_partly_invalid(self) -> bool:
        before, predicted = (self._results.groups[title] for title in ("prior", "prior_predictive"))
        stored = {name: cells.at(predicted.draws) for name, cells in before.nodes.items()} | predicted.nodes
        if predicted.draws.size >= _SCREENED and stored.keys() >= self._needed.keys():
            return bool(self._is_invalid({n: stored[n].values[cells] for n, cells in self._needed.items()}).any())
        batches = self._batches(self._needed, _SCREENED)
        return any(self._invalid_given({}, count).any() for count in batches)

    def _batches(self, names: Iterable[str], wanted: int) -> list[int]:
        size = max(1, sum(self._placeholders[name].size for name in names))
        total, batch = min(wanted, _MOST_DRAWS, max(_MOST_NUMBERS // size, 50)), max(1, _BATCH_NUMBERS // size)
        return [min(batch, total - start) for start in range(0, total, batch)]

    @cached_property
    def valid_mass(self) -> Estimate:
        if not self.is_partly_invalid:
            return Estimate(0.0)
        valid = ~np.concatenate([self._invalid_given({}, count) for count in self._batches(self._needed, 200_000)])
        if valid.sum() < _LEAST_HITS:
            raise Unknown("nearly all of the prior gives some node invalid arguments")
        return _mean(np.where(valid, 0.0, -np.inf))

    def share(self, claim: Claim) -> Estimate:
        """The claim's probability or, if it has equalities, the density of their gaps at 0."""
        names = self._lineage(claim.sources)
        weigher = Weigher(claim, self._pruned.evidence.placeholders, self._first_draws(names))

        def weigh(draws: dict[str, Cells]) -> Array:
            logs, moved = weigher.weigh(draws, self.is_partly_invalid)
            return np.where(self._invalid_given(moved, logs.size), -np.inf, logs) if self.is_partly_invalid else logs

        logs = weigh(self._first_draws(names))
        drift = weigher.drift(self._first_draws(names), logs)
        hits = np.isfinite(logs).sum()
        most = _MOST_DRAWS if hits or not claim.equalities else _MOST_DRAWS // 40
        wanted = _FIRST * (_mean(logs).error / (AIM / 2)) ** 2 if hits >= _LEAST_HITS else most
        if wanted > _FIRST:
            batches = self._batches(self._needed.keys() | names if self.is_partly_invalid else names, int(wanted))
            logs = np.concatenate([logs, *(weigh(self._draw(names, count)) for count in batches)])
        if not (hits := np.isfinite(logs).sum()) and claim.equalities:
            raise Unknown("the prior rules it out")
        if hits < _LEAST_HITS:
            raise Rare("the prior gives it no probability, or too little to measure")
        if claim.equalities and tail_shape(logs[np.isfinite(logs)]) > HEAVY_TAIL:
            raise Unknown(
                "the prior density there is infinite, or too peaked to measure, as for a product or a spread that "
                "can be 0; test a stochastic node instead"
            )
        return _mean(logs) + Estimate(0.0, drift=drift) - self.valid_mass


def _mean(logs: Array) -> Estimate:
    mean = log_mean_exp(logs)
    return Estimate(mean, {object(): float(np.exp(logs - mean).std() / np.sqrt(logs.size))})


def invalid_note(valid_mass: Estimate) -> str:
    return (
        f"About {-math.expm1(valid_mass.log):.1%} of the prior gives some node invalid arguments, "
        "so the prior is renormalised over the rest."
    )
