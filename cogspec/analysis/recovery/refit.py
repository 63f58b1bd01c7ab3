"""One fit of a study, as a worker does it. A job holds all that it needs, so no worker reads the user's files."""

import threading
import time
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version

import numpy as np

from cogspec.analysis.evidence.estimate import Unknown
from cogspec.analysis.evidence.loo import leave_one_out
from cogspec.analysis.evidence.marginal import marginal_likelihood
from cogspec.analysis.fitting import fit_dataset
from cogspec.analysis.recovery.estimates import Truth, estimates_of
from cogspec.analysis.recovery.study import CRITERIA, FitKey, Outcome
from cogspec.analysis.simulation_tables import Columns
from cogspec.data.binding import bind
from cogspec.data.dataset import Dataset
from cogspec.errors import InputError, listing
from cogspec.inference.assessment import MOST_DIVERGENT, Assessment, explain
from cogspec.inference.backend import DEFAULT_BACKEND, blaming_plugin, load_backend
from cogspec.inference.converge import Settings, converge
from cogspec.passes.compiler import compile_model
from cogspec.passes.plan import Plan
from cogspec.spec.loader import Spec
from cogspec.spec.schema import Sampling

_ONE_AT_A_TIME = threading.Lock()
"""A fit runs its chains on threads. Two at once would both compile, and race on the table of interned operations."""

_backend = cache(load_backend)
_release = cache(version)


@dataclass(frozen=True, eq=False)
class Job:
    key: FitKey
    spec: Spec
    tables: list[Columns]
    truth: Truth
    """Empty if only the model's score is wanted."""
    sampling: Sampling
    plan: Plan
    criterion: str | None
    version: str
    notes: list[str]


def run_job(job: Job) -> Outcome:
    """Data that cannot be fitted give a failed outcome. A worker that is wrongly set up raises."""
    if (own := _release("cogspec")) != job.version:
        raise InputError(f"a worker has cogspec {own}, and this is {job.version}", hint="install one release on all")
    _backend(name := job.sampling.backend or DEFAULT_BACKEND)
    with _ONE_AT_A_TIME, blaming_plugin(name):
        began = time.monotonic()
        try:
            dataset = bind(job.spec, job.tables)
            outcome = _scored(job, dataset) if job.criterion else _sampled(job, dataset)
        except InputError as error:
            if error.__cause__:  # a plugin's own failure, which no other data would cure
                raise
            outcome = Outcome(job.key, "data refused", error.problems[0].message)
        except (ArithmeticError, np.linalg.LinAlgError, MemoryError) as error:
            outcome = Outcome(job.key, "numerical error", repr(error))
        return replace(outcome, seconds=round(time.monotonic() - began, 3), notes=job.notes)


def _ties(job: Job) -> np.random.Generator:
    return np.random.default_rng([job.sampling.seed or 0, 4])


def _sampled(job: Job, dataset: Dataset) -> Outcome:
    """The sampling of `cogspec run`, without its predictions and summaries."""
    compiled, settings = compile_model(dataset, job.plan), job.sampling.model_dump(exclude_none=True)
    run = converge(compiled, _backend(settings.pop("backend", DEFAULT_BACKEND)), Settings(**settings), lambda _: None)
    if run.interrupted:
        raise KeyboardInterrupt
    found = run.assessment
    outcome = Outcome(job.key, draws=len(run.trace), divergences=found.divergences)
    if not found.converged:
        return replace(outcome, failure=_kind_of(found), detail=explain(found, len(run.trace)))
    if found.unidentified:
        return _unidentified(outcome, found.unidentified)
    estimates = estimates_of(compiled, run.trace.positions, run.setup.tuning, job.truth, _ties(job))
    return replace(outcome, estimates=estimates)


def _kind_of(found: Assessment) -> str:
    return "diverged" if found.divergent_share > MOST_DIVERGENT else "not converged"


def _unidentified(outcome: Outcome, nodes: list[str]) -> Outcome:
    detail = f"the chains fit equally well with different values of {listing(nodes)}, as with swapped labels"
    return replace(outcome, failure="unidentified", detail=detail)


def _scored(job: Job, dataset: Dataset) -> Outcome:
    """A whole fit, as `cogspec compare` scores it."""
    results = fit_dataset(dataset, job.sampling, lambda _: None, job.plan)
    record = results.record
    if not record.finished:
        raise KeyboardInterrupt
    outcome = Outcome(job.key, draws=record.draws, divergences=record.divergences)
    if not record.converged:
        return replace(outcome, failure="not converged", detail=record.verdict)
    if record.unidentified:
        outcome = _unidentified(outcome, record.unidentified)
    elif job.truth:
        estimates = estimates_of(results.compiled, results.positions, results.tuning, job.truth, _ties(job))
        outcome = replace(outcome, estimates=estimates)
    try:
        score = leave_one_out(results).elpd if job.criterion == "loo" else marginal_likelihood(results)[0].log
        if not np.isfinite(score):
            raise Unknown("an observation is impossible at some draws")
    except (Unknown, InputError) as error:
        return replace(outcome, detail=outcome.detail or f"no {CRITERIA[str(job.criterion)]}: {error}")
    return replace(outcome, score=float(score))
