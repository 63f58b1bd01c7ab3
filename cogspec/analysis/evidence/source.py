"""The draws that evidence is computed from: a fit's own, and those of further fits that a hypothesis may need."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from cogspec.analysis.evidence.claims import Place
from cogspec.analysis.evidence.estimate import Unknown
from cogspec.analysis.evidence.space import Space
from cogspec.analysis.results import Results
from cogspec.data.dataset import Dataset, Observations
from cogspec.inference.assessment import APART
from cogspec.inference.backend import Setup, Trace, load_backend
from cogspec.inference.completer import Cells
from cogspec.inference.completion import posterior_completer
from cogspec.inference.converge import Settings, converge
from cogspec.inference.diagnostics import mixing
from cogspec.ir.core import Op
from cogspec.ir.evaluate import evaluate
from cogspec.ir.primitives import Array
from cogspec.model.terms import Term
from cogspec.passes.compiler import Compiled, compile_model
from cogspec.passes.plan import Plan

_CHECKED_DRAWS = 20
_PULLED_CHAINS, _PULLED_WARMUP, _PULLED_DRAWS = 4, 300, 1500


@dataclass(frozen=True)
class Recipe:
    """How a model is compiled."""

    plan: Plan
    keep: frozenset[str] = frozenset()

    def compile(self, dataset: Dataset) -> Compiled:
        return compile_model(dataset, self.plan, self.keep)


def is_readable(results: Results, compiled: Compiled) -> bool:
    """Whether this release gives the stored positions the meaning that they had."""
    program, positions = compiled.program, results.positions[0, :_CHECKED_DRAWS]
    shapes = [{name: values.shape for name, values in each.items()} for each in (program.tuning, results.tuning)]
    if positions.shape[1] != program.size or shapes[0] != shapes[1]:
        return False
    inputs = program.inputs(positions.T, results.tuning)
    heights = evaluate(program.log_density - compiled.log_jacobian, inputs, len(positions))
    return bool(np.allclose(heights, results.stats["lp"][0, :_CHECKED_DRAWS], rtol=1e-7, atol=1e-4))


def own_space(results: Results, compiled: Compiled, rng: np.random.Generator) -> Space:
    if not is_readable(results, compiled):
        raise Unknown("its draws were saved by another release of cogspec; fit it again")
    return Space(compiled, results.positions, results.tuning, rng)


def refitted(results: Results, dataset: Dataset, recipe: Recipe, rng: np.random.Generator) -> Space:
    compiled, settings = recipe.compile(dataset), Settings(seed=int(rng.integers(2**31)))
    run = converge(compiled, load_backend(results.record.backend), settings, lambda _: None)
    if run.interrupted:
        raise KeyboardInterrupt
    if not run.assessment.converged or run.assessment.unidentified:
        raise Unknown("it needs a further fit, which did not converge")
    return Space(compiled, run.trace.positions, run.setup.tuning, rng)


def pulled(backend: str, space: Space, penalty: Op) -> Array:
    """Positions, (size, draws), from the backend's sampler with a penalty taken off the log density."""
    program = space.compiled.program
    factors = program.factors | {"the hypothesis": -penalty}
    engine = load_backend(backend).compile(replace(program, factors=factors, log_density=program.log_density - penalty))
    setup = Setup(int(space.rng.integers(2**31)), _PULLED_WARMUP, 0.9, space.tuning)
    starts = np.resize(space.positions[:, -1], (_PULLED_CHAINS, program.size))
    trace = Trace.join(list(engine.start(starts, setup).extend(_PULLED_DRAWS)))
    if (mixing(np.moveaxis(trace.positions, -1, 0)).rhat > APART).any():
        raise Unknown("the model that it leaves is too irregular to sample")
    return trace.columns


def without_data(dataset: Dataset, names: Collection[str]) -> Dataset:
    """These nodes and their ancestors, with nothing observed but the inputs."""
    graph = dataset.graph
    kept = set(names).union(*map(graph.ancestors, names))
    nodes = {name: replace(node, censoring=None) for name, node in graph.nodes.items() if name in kept}
    observed = {
        name: Observations(np.full(found.values.size, np.nan)) if graph.nodes[name].dist else found
        for name, found in dataset.observed.items()
    }
    return replace(dataset, graph=replace(graph, nodes=nodes, _sources={}), observed=observed)


def posterior_cells(results: Results, compiled: Compiled, names: Collection[str]) -> dict[str, Cells]:
    """All cells of the nodes, jointly. Those that the fit did not store whole are drawn afresh."""
    stored, count = results.groups["posterior"].nodes, results.stats["lp"].size
    wanted = {name: np.arange(results.dataset.domain(name).size) for name in names}
    if all(name in stored and stored[name].positions.size == cells.size for name, cells in wanted.items()):
        return {name: stored[name] for name in names}
    return posterior_completer(compiled).complete(
        stored, count, wanted, np.random.default_rng([results.record.seed, 1])
    )


def posterior_values(results: Results, compiled: Compiled, place: Place, term: Term) -> Array:
    """(chains, draws)"""
    cells, shape = posterior_cells(results, compiled, results.dataset.graph.sources(term)), results.stats["lp"].shape
    op = place.lower(term, compiled.pruned.evidence.placeholders)
    return evaluate(op, {name: own.values for name, own in cells.items()}, shape[0] * shape[1]).reshape(shape)
