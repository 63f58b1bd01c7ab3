"""Refuses distributions whose probabilities do not add up to 1: their likelihoods would be silently wrong."""

import numpy as np

from cogspec.analysis.advice import prior_draws
from cogspec.errors import InputError
from cogspec.inference.completer import Completer
from cogspec.ir import shapes
from cogspec.ir.core import const
from cogspec.ir.evaluate import Evaluator
from cogspec.ir.functions import where
from cogspec.ir.primitives import Array
from cogspec.model import terms
from cogspec.model.distributions import BUILT_IN, vectors
from cogspec.model.distributions.family import Family
from cogspec.model.distributions.integration import integrated_log_mass, log_terms_from
from cogspec.passes import densities
from cogspec.passes.compiler import Compiled
from cogspec.passes.lowering import Lowerer
from cogspec.passes.parts import Part

_COUNT_TERMS = 20_000
_TOLERANCE = 0.03
_DRAWS = 20


def verify_distributions(compiled: Compiled, prior: Completer) -> None:
    used = [(part, draw) for part in compiled.pruned.densities for draw in terms.draws_of(part.dist)]
    own = [(part, draw) for part, draw in used if draw.family.name not in BUILT_IN]
    shared_out = [(part, draw) for part, draw in used if draw is part.dist and draw.over and "p" in draw.names]
    if not own and not shared_out:
        return
    draws = {name: cells.values for name, cells in prior_draws(compiled, prior, _DRAWS).items()}
    lowerer = Lowerer(compiled.dataset, compiled.pruned.evidence.placeholders, {}, forward=True)
    for part, draw in own:
        _verify_integral(lowerer, _sample_of(part, 5), draw, draws)
    for part, draw in shared_out:
        _verify_sum(lowerer, _sample_of(part, 1000), draw, draws)


def _sample_of(part: Part, most: int) -> Part:
    return part.only(np.unique(np.linspace(0, part.count - 1, most).astype(int)))


def _verify_sum(lowerer: Lowerer, part: Part, draw: terms.Draw, draws: dict[str, Array]) -> None:
    over, count = draw.over[0], draws[part.node.name].shape[1]
    wide, real = part.frame(lowerer).across(over, lowerer.layout.plates[over].ancestors)
    shares = shapes.broadcast(
        where(const(real), lowerer.lower(draw.arguments["p"], wide), 0.0), (len(real), part.count)
    )
    (sums,) = Evaluator([shapes.sum_first(shares)])(draws, count)
    if (wrong := np.flatnonzero((np.abs(sums - 1) > vectors.SUM_TOLERANCE).all(axis=1))).size:
        element = lowerer.dataset.element(part.node.name, part.first_cells[wrong[0]])
        raise InputError(
            f"p must sum to 1 over {over}, but for {element} it sums to {sums[wrong[0], 0]:.4g} at a prior draw",
            part.node.position,
            node=part.node.name,
            hint=f"look for a branch that is missing or counted twice; for weights, use normalize(p, over={over})",
        )


def _verify_integral(lowerer: Lowerer, part: Part, draw: terms.Draw, draws: dict[str, Array]) -> None:
    masses = _masses(lowerer, part, draw, draws)
    masses = masses[np.isfinite(masses) & (masses > 0)]
    # Most, not all: at the extremes of a vague prior the quadrature itself can fail.
    if (is_off := np.abs(masses - 1) > _TOLERANCE).sum() > masses.size / 2:
        raise InputError(
            f"{draw.family.name} integrates to {np.median(masses[is_off]):.3g} and not to 1, "
            "at arguments drawn from the prior",
            lowerer.graph.spec.places.value("distributions", draw.family.name, "logpdf"),
            hint="logpdf must include its normalising constant, and support must cover exactly the possible values",
        )


def _masses(lowerer: Lowerer, part: Part, draw: terms.Draw, draws: dict[str, Array]) -> Array:
    family, p = draw.family, densities.scalar_at(lowerer, part.node, draw, part.frame(lowerer)).p
    assert isinstance(family, Family)
    count, (lower, upper) = draws[part.node.name].shape[1], family.support(p)
    if not family.discrete:
        return np.exp(Evaluator([integrated_log_mass(family, p, (None, None))])(draws, count)[0]).ravel()
    if lower is None:
        return np.zeros(0)
    each = log_terms_from(family, p, lower, upper, _COUNT_TERMS)
    (log_terms,) = Evaluator([where(each < np.inf, shapes.broadcast(each, each.shape), -np.inf)])(draws, count)
    return np.exp(log_terms).sum(axis=0)[log_terms[-1] < -20]
