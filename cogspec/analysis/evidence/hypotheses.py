"""The Bayes factors of a spec's hypotheses, as run.json records them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cogspec.analysis.evidence import claims, wording
from cogspec.analysis.evidence.claims import Claim, Place
from cogspec.analysis.evidence.estimate import Estimate, Unknown
from cogspec.analysis.evidence.prior import invalid_note
from cogspec.analysis.evidence.sides import Sides
from cogspec.analysis.results import Results
from cogspec.data.dataset import Dataset
from cogspec.errors import InputError, blame, listing
from cogspec.ir.primitives import Array
from cogspec.model import terms
from cogspec.model.graph import Hypothesis
from cogspec.model.terms import Term
from cogspec.passes.compiler import DEFAULT_PLAN, Compiled
from cogspec.passes.lowering import Lowerer
from cogspec.passes.plan import Plan

type Finding = dict[str, Any]

MOST_TESTS = 2000
_STEADY = 0.003
"""The largest change of a log Bayes factor near a bound at which it counts as having reached its limit."""
_ROUGH = 0.05


@dataclass(frozen=True, eq=False)
class _Test:
    name: str
    hypothesis: Hypothesis
    place: Place


def _tests(dataset: Dataset) -> Iterator[_Test]:
    for hypothesis in dataset.graph.hypotheses.values():
        plates, domain = claims.domain_of(dataset, hypothesis)
        if domain.size > MOST_TESTS:
            message = f"hypothesis {hypothesis.name} would give {domain.size:,} tests, and the limit is {MOST_TESTS:,}"
            raise InputError(message, hypothesis.position, hint="pick levels by index, or reduce with sum or mean")
        for position in range(domain.size):
            yield _Test(domain.element(hypothesis.name, position), hypothesis, Place(dataset, plates, position))


def verify_hypotheses(compiled: Compiled) -> None:
    """Raises before any sampling if a hypothesis does not fit the data, as with a label that they lack."""
    lowerer = Lowerer(compiled.dataset, compiled.pruned.evidence.placeholders, {})
    for hypothesis, test in {test.hypothesis: test for test in _tests(compiled.dataset)}.items():
        with blame(hypothesis.position):
            for side in filter(None, (hypothesis.null, hypothesis.alternative)):
                lowerer.lower(side, lowerer.frame(test.place.plates))


def bayes_factors(
    results: Results, compiled: Compiled, plan: Plan = DEFAULT_PLAN, progress: Callable[[str], None] = lambda _: None
) -> dict[str, Finding]:
    """By name. After Ctrl-C, the tests that are left give that as their reason."""
    record, tests = results.record, list(_tests(results.dataset))
    if not tests:
        return {}
    obstacle = (
        None if record.converged else "the fit did not converge" if record.finished else "the run was interrupted"
    )
    tester = _Tester(Sides(results, compiled, plan, len(tests)))
    findings: dict[str, Finding] = {}
    for number, test in enumerate(tests, start=1):
        entry = results.dataset.graph.spec.document.hypotheses[test.hypothesis.name]
        finding: Finding = dict.fromkeys(("log_bf10", "error", "method")) | {"h0": entry.h0, "h1": entry.h1}
        finding["notes"] = []
        try:
            if obstacle:
                raise Unknown(obstacle)
            progress(f"testing hypotheses: {number} of {len(tests)}")
            with np.errstate(all="ignore"):
                finding |= tester.run(test, *(text or wording.AS_WRITTEN for text in (entry.h0, entry.h1)))
        except KeyboardInterrupt:
            finding["reason"] = obstacle = "the run was interrupted"
        except Unknown as failure:
            finding["reason"] = str(failure)
        # The draws are finished by now, and must not be lost to a test.
        except InputError as failure:
            finding["reason"] = failure.problems[0].message
        except (MemoryError, np.linalg.LinAlgError):
            finding["reason"] = "the posterior is too large or too degenerate to compute it"
        if "reason" in finding:
            finding["words"] = f"no Bayes factor: {finding['reason']}"
        findings[test.name] = finding
    return findings


class _Tester:
    def __init__(self, sides: Sides) -> None:
        self._sides = sides
        self._known: dict[tuple[str, int], tuple[Claim, Estimate, Estimate]] = {}

    def _side(self, place: Place, term: Term | None, text: str) -> tuple[Claim, Estimate, Estimate]:
        """The claim, and its shares of the prior and of the posterior."""
        if term is None:
            return Claim(place, [], None), Estimate(0.0), Estimate(0.0)
        if (key := (f"{place.plates}{text}", place.position)) not in self._known:
            try:
                claim = self._sides.claim(place, term)
                self._known[key] = claim, self._sides.before(claim), self._sides.after(claim)
            except Unknown as failure:
                raise Unknown(f"for {text}, {failure}") from None
        return self._known[key]

    def run(self, test: _Test, h0: str, h1: str) -> Finding:
        null, before, after = self._side(test.place, test.hypothesis.null, h0)
        alternative, other_before, other_after = self._side(test.place, test.hypothesis.alternative, h1)
        gains = other_after - other_before, before - after
        total, drifts = gains[0] + gains[1], {gain.drift > 0 for gain in gains if abs(gain.drift) > _STEADY}
        notes = [*self._dependence(null, h0), *self._dependence(alternative, h1)]
        if self._sides.prior.is_partly_invalid:
            notes.append(invalid_note(self._sides.prior.valid_mass))
        finding: Finding = {"method": "+".join(sorted(total.methods)) or "exact", "notes": notes}
        if len(drifts) > 1:
            raise Unknown("the data all but rule out both sides")
        if drifts:
            is_least = drifts.pop()
            limit = total.log - (3 if is_least else -3) * total.error
            key = "log_bf10_at_least" if is_least else "log_bf10_at_most"
            return finding | {key: limit, "words": wording.bound_words(limit, is_least, h0, h1)}
        if total.error > _ROUGH:
            notes.append("An error above 5% is itself rough. More draws reduce it.")
        finding |= {"log_bf10": total.log, "error": total.error}
        finding["words"] = wording.estimate_words(total.log, total.error, h0, h1)
        if len(null.equalities) == 1 and not null.event:
            finding["null_value"] = _tested(self._sides, test)[1]
            if abs(before.drift) <= _STEADY:
                finding |= {"log_prior_ordinate": before.log, "log_posterior_ordinate": after.log}
        return finding

    def _dependence(self, claim: Claim, text: str) -> Iterator[str]:
        """The ways in which conditioning the prior differs from fixing a value and keeping the other priors."""
        graph, latent = claim.place.dataset.graph, self._sides.compiled.pruned.latent
        tested = graph.sources(*(each.gap for each in claim.equalities))
        others = [name for name in latent if name not in tested]
        if below := [n for n in others if tested & graph.ancestors(n) and not graph.nodes[n].is_observed]:
            yield f"The prior of {listing(below)} depends on {listing(sorted(tested))}, so under {text} it changes too."
        if above := [name for name in others if any(name in graph.ancestors(own) for own in tested)]:
            yield (
                f"The prior of {listing(sorted(tested))} depends on {listing(above)}, so conditioning on {text} also "
                f"shifts the prior of {listing(above)}. To keep that as written, compare with a variant spec."
            )


def _tested(sides: Sides, test: _Test) -> tuple[Term, float]:
    """The quantity that a point null tests, and its value under the null."""
    graph, null = test.place.dataset.graph, test.hypothesis.null
    assert isinstance(null, terms.Apply)
    for quantity, value in (null.operands, null.operands[::-1]):
        if not graph.sources(value):
            return quantity, float(test.place.lower(value, {}).value.flat[0])
    return terms.call("-", *null.operands), 0.0


def tested_draws(results: Results, name: str) -> tuple[Array, Array, float] | None:
    """For a point null: draws of the tested quantity from the prior and the posterior, and its value under the null."""
    if "null_value" not in results.record.hypotheses.get(name, {}):
        return None
    test = next(test for test in _tests(results.dataset) if test.name == name)
    sides = Sides(results, results.compiled, DEFAULT_PLAN)
    quantity, value = _tested(sides, test)
    before, after = sides.prior.values(test.place, quantity), sides.posterior_values(test.place, quantity).ravel()
    return before[np.isfinite(before)], after[np.isfinite(after)], value
