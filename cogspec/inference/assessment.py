"""Judges a trace: converged, symmetric, or in trouble, and why."""

from dataclasses import dataclass, field

import numpy as np

from cogspec.errors import listing
from cogspec.inference.backend import Trace
from cogspec.inference.diagnostics import LEAST_ESS, MOST_RHAT, Mixing, ess_of_mean, mixing
from cogspec.ir import shapes
from cogspec.ir.core import Op
from cogspec.ir.evaluate import Evaluator
from cogspec.ir.primitives import Array
from cogspec.ir.structure import restrict
from cogspec.passes.compiler import Compiled
from cogspec.passes.lowering import Lowerer
from cogspec.passes.parts import value_term
from cogspec.passes.program import Tuning

MOST_DIVERGENT = 0.005
APART = 1.1
"""The R-hat at which chains count as being in different places, as opposed to mixing slowly."""

_MOST_POINTWISE = 300
_MOST_DERIVED = 20
_MOST_COMBINED = 60
FAR_APART = 1.4
_PATIENT_DRAWS = 4000
FEWEST_TO_JUDGE = 150
_NEARLY_CERTAIN = 0.98


@dataclass(frozen=True)
class Assessment:
    divergences: int
    divergent_share: float
    rhat: float
    ess: float
    """The worst figures among the sampled quantities, those that are unidentified aside."""
    poor: list[str] = field(default_factory=list)
    unidentified: list[str] = field(default_factory=list)
    heights_differ: bool = False
    sd_error: float = 0.0
    """The largest Monte Carlo error of a continuous quantity's sd, as a share of it, if that was asked for."""

    @property
    def converged(self) -> bool:
        return not self.poor and not self.heights_differ and self.divergent_share <= MOST_DIVERGENT


class Assessor:
    def __init__(self, compiled: Compiled, with_sd_error: bool = False) -> None:
        self._compiled, self._program, self._with_sd_error = compiled, compiled.program, with_sd_error
        cells = {name: np.flatnonzero(compiled.pruned.latent[name]) for name in self._program.values}
        self._latent = {name: _at(value, cells[name]) for name, value in self._program.values.items()}
        self._last: tuple[Trace, Array] | None = None

    def _evaluate(self, ops: list[Op], trace: Trace, tuning: Tuning) -> list[Array]:
        results = Evaluator(ops)(self._program.inputs(trace.columns, tuning), trace.log_density.size)
        return [result.reshape(-1, *trace.log_density.shape) for result in results]

    def log_density(self, trace: Trace, tuning: Tuning) -> Array:
        """The model's own, without the Jacobians of its transforms."""
        if self._last is None or self._last[0] is not trace:
            self._last = trace, trace.log_density - self._evaluate([self._compiled.log_jacobian], trace, tuning)[0][0]
        return self._last[1]

    def derived_rhat(self, trace: Trace, tuning: Tuning) -> float:
        """The worst among the small deterministic nodes that follow from sampled cells alone, such as an sd."""
        dataset, pruned = self._compiled.dataset, self._compiled.pruned
        whole = {name for name in self._latent if (pruned.latent[name] == pruned.evidence.unknown(name)).all()}
        lowerer = Lowerer(dataset, self._program.values, pruned.evidence.known, forward=True)
        ops = [
            lowerer.lower(value_term(dataset, node), lowerer.frame(node.plates))
            for name, node in dataset.graph.nodes.items()
            if node.deterministic and dataset.domain(name).size <= _MOST_DERIVED
            if dataset.graph.node_sources(name) <= whole
        ]
        return max((np.fmax.reduce(mixing(x).rhat, initial=1) for x in self._evaluate(ops, trace, tuning)), default=1.0)

    def heights_differ(self, trace: Trace, tuning: Tuning) -> bool:
        """In the model's coordinates and the sampler's alike, since either alone can drift slowly in a funnel."""
        return all(
            np.ptp(height.mean(axis=1)) > 0.5 + np.median(height.std(axis=1)) * (0.7 + 10 / len(trace) ** 0.5)
            for height in (trace.log_density, self.log_density(trace, tuning))
        )

    def assess(self, trace: Trace, tuning: Tuning) -> Assessment:
        draws = dict(zip(self._latent, self._evaluate(list(self._latent.values()), trace, tuning), strict=True))
        found = {name: self._mixing(name, values) for name, values in draws.items()}
        separation = {
            name: max(_separation(draws[name]), np.fmax.reduce(found[name].rhat, initial=1)) for name in draws
        }
        apart = [name for name, rhat in separation.items() if rhat > APART]
        is_settled = bool(apart) and (len(trace) >= _PATIENT_DRAWS or max(separation.values()) > FAR_APART)
        heights_differ = self.heights_differ(trace, tuning)
        is_symmetric = is_settled and not heights_differ and self._is_symmetric(trace, tuning)
        nodes = self._compiled.dataset.graph.nodes
        judged = {name: own for name, own in found.items() if not (is_symmetric and name in apart)}
        continuous = [draws[name] for name in judged if self._with_sd_error and not nodes[name].is_discrete]
        return Assessment(
            divergences=int(trace.diverging.sum()),
            divergent_share=float(trace.diverging.mean()),
            rhat=max((np.fmax.reduce(own.rhat, initial=1) for own in judged.values()), default=1.0),
            ess=min((np.fmin.reduce(own.ess, initial=np.inf) for own in judged.values()), default=np.inf),
            poor=[name for name, own in judged.items() if own.is_poor.any() or separation[name] > FAR_APART],
            unidentified=apart if is_symmetric else [],
            heights_differ=heights_differ,
            sd_error=max(map(_sd_error, continuous), default=0.0),
        )

    def _mixing(self, name: str, draws: Array) -> Mixing:
        if not self._compiled.dataset.graph.nodes[name].is_discrete:
            found = mixing(draws)
            # A continuous quantity that never moves is stuck, not certain.
            is_stuck = np.isnan(found.rhat) & (not self._compiled.dataset.graph.nodes[name].joint_plates)
            return Mixing(found.rhat, np.where(is_stuck, 0, found.ess_bulk), found.ess_tail)
        # When every chain all but always has one value, the rare excursions have no R-hat worth the name.
        usual = np.median(draws, axis=(1, 2), keepdims=True)
        return mixing(draws[(draws == usual).mean(axis=2).min(axis=1) < _NEARLY_CERTAIN])

    def _is_symmetric(self, trace: Trace, tuning: Tuning) -> bool:
        """Whether the chains agree on everything that the data can see."""
        pointwise = [f.terms for f in self._compiled.factors if f.part is None or f.part.is_evidence]
        spread = [_at(op, np.unique(np.linspace(0, op.size - 1, _MOST_POINTWISE).astype(int))) for op in pointwise]
        seen = np.concatenate([*self._evaluate(spread, trace, tuning), self.log_density(trace, tuning)[None]])
        return not mixing(np.round(seen, 8)).is_poor.any()


def _sd_error(draws: Array) -> float:
    with np.errstate(all="ignore"):
        squares = (draws[:_MOST_COMBINED] - draws[:_MOST_COMBINED].mean(axis=(1, 2), keepdims=True)) ** 2
        errors = squares.std(axis=(1, 2)) / squares.mean(axis=(1, 2)) / np.sqrt(4 * ess_of_mean(squares))
    return float(np.fmax.reduce(errors, initial=0))


def _separation(draws: Array) -> float:
    """The R-hat of the combinations of cells that best tell the chains apart, judged on draws that did not pick them.

    Mirror images can differ in no single cell by much, as when a whole configuration is also free to slide.
    """
    if len(draws) < 2 or draws.shape[2] < 100 or not np.isfinite(draws).all():
        return 1.0
    first, second = np.array_split(draws[:_MOST_COMBINED], 2, axis=2)
    means = first.mean(axis=2)
    within = np.cov((first - means[..., None]).reshape(len(first), -1))
    directions = np.linalg.solve(within + np.diag(1e-8 * np.diag(within) + 1e-100), means - means.mean(axis=1)[:, None])
    return float(np.fmax.reduce(mixing(np.round(np.tensordot(directions.T, second, 1), 6)).rhat, initial=1))


def _at(vector: Op, cells: Array) -> Op:
    return shapes.broadcast(restrict(vector, cells) if cells.size < vector.size else vector, cells.shape)


def explain(found: Assessment, draws: int) -> str:
    """The likely cause of a failure, with the nodes concerned."""
    nodes = listing(found.poor)
    if draws < FEWEST_TO_JUDGE:
        return f"{draws} draws a chain are too few for an ESS of {LEAST_ESS}; leave the number of draws to the run"
    if found.heights_differ:
        return (
            f"the chains settled in modes of different height, and disagree on {nodes}. The posterior has several "
            "optima: priors that rule out the implausible ones, or `ordered`, usually cure this"
        )
    if found.divergent_share > MOST_DIVERGENT:
        return (
            f"{found.divergent_share:.1%} of transitions diverged, and the limit is {MOST_DIVERGENT:.1%}. The density "
            "has a wall or a very narrow neck, often from an argument that can become invalid, or from a very vague "
            "prior on a spread" + (f"; {nodes} mixed worst" if nodes else "")
        )
    if found.rhat > APART:
        return f"the chains disagree on {nodes} (R-hat {found.rhat:.2f}). The data may not tell these apart"
    return (
        f"{nodes} mixed too slowly (R-hat {found.rhat:.3f}, limit {MOST_RHAT}; ESS {found.ess:.0f}, least "
        f"{LEAST_ESS}). The data may say little about them, or the run was too short"
    )
