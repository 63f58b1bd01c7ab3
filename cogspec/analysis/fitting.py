"""From a model with its data to results."""

import time
from dataclasses import replace
from importlib.metadata import version

import numpy as np

from cogspec.analysis.evidence import bayes_factors, verify_hypotheses
from cogspec.analysis.normalisation import verify_distributions
from cogspec.analysis.results import Record, Results
from cogspec.data.dataset import Dataset
from cogspec.data.design import summary_values
from cogspec.errors import InputError, listing
from cogspec.inference.assessment import explain
from cogspec.inference.backend import DEFAULT_BACKEND, blaming_plugin, load_backend
from cogspec.inference.background import in_background
from cogspec.inference.converge import Progress, Run, Settings, converge
from cogspec.inference.diagnostics import mixing
from cogspec.inference.groups import Group, GroupMaker
from cogspec.inference.orders import rank_probabilities
from cogspec.passes.compiler import DEFAULT_PLAN, compile_model
from cogspec.passes.plan import Plan
from cogspec.spec.schema import Sampling

_DISAGREEING = 1.05
"""The R-hat above which a node that follows from unidentified ones is withheld with them."""


def merged_sampling(written: Sampling, **given: object) -> Sampling:
    """The spec's settings, under those that the caller gave."""
    from pydantic import ValidationError

    try:
        return Sampling.model_validate(written.model_dump() | {k: v for k, v in given.items() if v is not None})
    except ValidationError as error:
        raise InputError("; ".join(f"{fault['loc'][0]}: {fault['msg'].lower()}" for fault in error.errors())) from None


def fit_dataset(dataset: Dataset, sampling: Sampling, progress: Progress, plan: Plan = DEFAULT_PLAN) -> Results:
    began, spec = time.monotonic(), dataset.graph.spec
    backend_name = sampling.backend or DEFAULT_BACKEND
    backend = load_backend(backend_name)
    settings = Settings(**sampling.model_dump(exclude={"backend"}, exclude_none=True))
    compiled = compile_model(dataset, plan)
    maker = GroupMaker(compiled)
    verify_distributions(compiled, maker.prior)
    verify_hypotheses(compiled)
    after, before = np.random.default_rng([settings.seed, 0]).spawn(2)
    # Importing and compiling leave a core idle, and NumPy works without the interpreter's lock.
    prior = in_background(lambda: maker.before(before))
    with blaming_plugin(backend_name):
        run = converge(compiled, backend, settings, progress)

    progress("predicting")
    groups = maker.after(run, after) | prior.result()
    unidentified = _unidentified(run, groups)
    is_trusted = run.assessment.converged and not run.interrupted
    record = Record(
        name=spec.stem,
        spec=spec.content,
        data_hash=dataset.digest(),
        backend=backend_name,
        seed=settings.seed,
        chains=settings.chains,
        draws=len(run.trace),
        warmup=run.setup.warmup,
        target_accept=run.setup.target_accept,
        versions={library: version(library) for library in ("cogspec", "numpy", "scipy", *backend.libraries)},
        converged=is_trusted,
        finished=not run.interrupted,
        verdict=_verdict(run, unidentified),
        divergences=run.assessment.divergences,
        unidentified=unidentified,
        notes=[*dataset.notes, *run.notes],
        rank_probabilities=rank_probabilities(compiled, run) if is_trusted and not unidentified else {},
        seconds=0.0,
        compile_seconds=round(run.compile_seconds, 3),
        data_summaries=summary_values(dataset),
    )
    stats = {"lp": run.log_density, "diverging": run.trace.diverging, "n_steps": run.trace.steps}
    tuning = dict(run.setup.tuning)
    results = Results(dataset, record, groups, maker.constants(), stats, run.trace.positions, tuning, compiled)
    hypotheses = bayes_factors(results, compiled, plan, progress)
    return replace(results, record=replace(record, hypotheses=hypotheses, seconds=round(time.monotonic() - began, 3)))


def _unidentified(run: Run, groups: dict[str, Group]) -> list[str]:
    if not run.assessment.unidentified:
        return []
    return [
        name
        for group in (groups["posterior"], groups["posterior_thinned"])
        for name in group.nodes
        if name in run.assessment.unidentified or _disagrees(group, name)
    ]


def _disagrees(group: Group, name: str) -> bool:
    # Among very few draws, an R-hat is large by chance.
    return bool((mixing(group.by_chain(name)).rhat > _DISAGREEING + 20 / group.draws.size).any())


def _verdict(run: Run, unidentified: list[str]) -> str:
    found, count = run.assessment, run.trace.diverging.size
    divergences = f"{found.divergences:,} of {count:,} transitions diverged"
    if run.interrupted:
        return (
            f"Unfinished: interrupted after {len(run.trace):,} draws a chain; {divergences}. Do not use these figures."
        )
    if not found.converged:
        return f"Not converged: {explain(found, len(run.trace))}. In all, {divergences}. Do not use these figures."
    if not run.trace.positions.size:
        return "Converged: every draw is exact and independent, so no chain was needed."
    figures = f"R-hat is at most {found.rhat:.3f}, ESS at least {found.ess:,.0f}, and " if found.ess < np.inf else ""
    if not unidentified:
        return f"Converged: {figures}{divergences}."
    return (
        f"Converged, but unidentified: {listing(unidentified, 20)}. The chains fit the data equally well with "
        "different values of these, as with reflections or swapped labels, so their pooled figures are withheld. "
        f"For the rest, {figures}{divergences}."
    )
