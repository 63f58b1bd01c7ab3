"""Posterior predictions for new data, drawn forward from a fit's draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cogspec.analysis.prediction_binding import NewData, bind_new
from cogspec.analysis.prediction_matching import summaries_to_keep
from cogspec.analysis.results import Results
from cogspec.data.dataset import Dataset
from cogspec.errors import InputError, blame
from cogspec.inference.completer import Cells, predicted
from cogspec.inference.completion import posterior_completer, prior_completer
from cogspec.inference.forward import drawer
from cogspec.ir import shapes
from cogspec.ir.evaluate import Evaluator
from cogspec.ir.primitives import Array
from cogspec.model import terms
from cogspec.model.distributions.continuous import NORMAL
from cogspec.model.graph import Graph, Node
from cogspec.passes import densities
from cogspec.passes.lowering import Lowerer
from cogspec.passes.parts import Part, Role, anywhere, parts_of
from cogspec.passes.prune import Evidence, gather_evidence

_MOST_NUMBERS = 30_000_000
_FEWEST_DRAWS = 200
_ANY_VALUE = terms.Draw(frozenset(), None, NORMAL, ("mean", "sd"), (terms.constant(0), terms.constant(1)))
"""Replaces the definition of a deterministic node whose values are given, so that they are read, not computed."""


@dataclass(frozen=True, eq=False)
class Predicted:
    """One outcome, at the cells that the new data have rows for."""

    cells: Cells
    observed: Array
    log_scores: Array
    """The log of the posterior mean density of each observed value; NaN where there is none. A vector that is drawn
    jointly has its score at its first cell."""


@dataclass(frozen=True, eq=False)
class Predictions:
    dataset: Dataset
    outcomes: dict[str, Predicted]
    notes: list[str]


def predict(results: Results, replacements: Sequence[object], seed: int) -> Predictions:
    rng, new = np.random.default_rng([seed, 2]), bind_new(results, replacements)
    graph, notes = new.dataset.graph, list(new.dataset.notes)
    settled = [node.name for node in graph.stochastic if _is_settled(new, node)]
    kept = summaries_to_keep(graph, new.matching, new.targets, settled)
    notes += [f"{name} summarises a plate that the new data change, so it keeps the fit's value" for name in kept]
    nodes = graph.nodes | {name: replace(graph.nodes[name], deterministic=None, dist=_ANY_VALUE) for name in kept}
    dataset = replace(new.dataset, graph=Graph(graph.spec, graph.plates, nodes, {}))
    evidence = gather_evidence(dataset)

    total, size = results.record.chains * results.record.draws, sum(p.size for p in evidence.placeholders.values())
    count = min(total, max(_FEWEST_DRAWS, _MOST_NUMBERS // size))
    notes += [f"there are many cells, so {count:,} of the fit's {total:,} draws were used"] * (count < total)
    given = _given(results, new, evidence, np.arange(count) * total // count, rng)
    held = {name: _mask(dataset, name, cells.positions) for name, cells in given.items()}
    parts = _checked_parts(evidence, new.targets, held)

    scored = [part for name in new.recorded for part in _scored_parts(evidence, new, name)]
    read = {name for part in scored for name in dataset.graph.sources(*part.node.terms) | {part.node.name}}
    wanted = {name: np.arange(dataset.domain(name).size) for name in sorted(read) if evidence.unknown(name).any()}
    wanted |= {predicted(name): cells for name, cells in new.targets.items()}
    drawn = prior_completer(evidence, held, parts).complete(given, count, wanted, rng)
    values = {name: known[:, None] for name, known in evidence.known.items()}
    values |= {name: cells.values for name, cells in drawn.items()}

    found = {}
    for name, cells in new.targets.items():
        scores = np.full(dataset.domain(name).size, np.nan)
        for part in (part for part in scored if part.node.name == name):
            scores[part.first_cells] = _log_scores(evidence, part, values, count)
        observed = new.recorded[name][cells] if name in new.recorded else np.full(cells.size, np.nan)
        found[name] = Predicted(drawn[predicted(name)], observed, scores[cells])
        if share := np.isnan(found[name].cells.values).mean(axis=1).max(initial=0):
            notes.append(f"{name} has invalid arguments in up to {share:.1%} of draws; its figures use the others")
    return Predictions(dataset, found, notes)


def _is_settled(new: NewData, node: Node) -> bool:
    """Whether the fit or the data give every cell, so that its own distribution is not used."""
    is_new = new.matching.cells(node) < 0
    return not (is_new & np.isnan(new.dataset.observed[node.name].values) if node.is_observed else is_new).any()


def _mask(dataset: Dataset, name: str, positions: Array) -> Array:
    mask = np.zeros(dataset.domain(name).size, dtype=bool)
    mask[positions] = True
    return mask


def _given(
    results: Results, new: NewData, evidence: Evidence, draws: Array, rng: np.random.Generator
) -> dict[str, Cells]:
    """The observed cells, and the fit's draws of the other cells that it has."""
    nodes, stored = evidence.dataset.graph.stochastic, results.groups["posterior"].nodes
    old = {node.name: np.where(evidence.unknown(node.name), new.matching.cells(node), -1) for node in nodes}
    wanted = {name: positions[positions >= 0] for name, positions in old.items() if (positions >= 0).any()}
    thinned = {name: cells.at(draws) for name, cells in stored.items()}
    if all(name in stored and stored[name].positions.size == results.dataset.domain(name).size for name in wanted):
        fitted = {name: thinned[name].values[positions] for name, positions in wanted.items()}
    else:
        completed = posterior_completer(results.compiled).complete(thinned, draws.size, wanted, rng)
        fitted = {name: cells.values for name, cells in completed.items()}
    given = {}
    for node in nodes:
        known = np.flatnonzero(~evidence.unknown(node.name))
        values = np.broadcast_to(evidence.known.get(node.name, np.zeros(0))[known, None], (known.size, draws.size))
        if node.name in fitted:
            values = np.concatenate([values, new.matching.translated(node, fitted[node.name])])
        given[node.name] = Cells(np.concatenate([known, np.flatnonzero(old[node.name] >= 0)]), values)
    return given


def _checked_parts(evidence: Evidence, targets: Mapping[str, Array], held: Mapping[str, Array]) -> list[Part]:
    """The parts to predict, having refused a missing input that they or their new ancestors need."""
    dataset, found = evidence.dataset, []
    strict = Lowerer(dataset, evidence.placeholders, {})
    for node in reversed(dataset.graph.stochastic):
        own = _mask(dataset, node.name, targets.get(node.name, np.zeros(0, dtype=int)))
        with blame(node.position, node.name):
            try:
                found += parts_of(strict, node, "latent", own)
                asked = strict.requested.get(node.name, np.False_) & ~held[node.name]
                for part in parts_of(strict, node, "latent", own | asked):
                    drawer(strict, part)
            except InputError as error:
                hint = "the new data must give every input that the fit does not have"
                error.problems = [replace(p, hint=hint) if "is missing" in p.message else p for p in error.problems]
                raise
    return found


def _scored_parts(evidence: Evidence, new: NewData, name: str) -> list[Part]:
    dataset = evidence.dataset
    censored = evidence.censored.get(name, np.False_) & _mask(dataset, name, new.targets[name])
    roles: dict[Role, Array] = {"observed": ~np.isnan(new.recorded[name]) & ~censored, "censored": censored}
    whole = [
        part.only(~anywhere(~mask, part.cells))
        for role, mask in roles.items()
        for part in parts_of(_lenient(evidence), dataset.graph.nodes[name], role, mask)
    ]
    return [part for part in whole if part.count]


def _lenient(evidence: Evidence) -> Lowerer:
    return Lowerer(evidence.dataset, evidence.placeholders, evidence.known, forward=True)


def _log_scores(evidence: Evidence, part: Part, values: Mapping[str, Array], count: int) -> Array:
    density = shapes.broadcast(densities.log_density(_lenient(evidence), part), (part.count,))
    total = np.full(part.count, -np.inf)
    for window, (logs,) in Evaluator([density]).chunks(values, count):
        logs = np.broadcast_to(np.where(np.isnan(logs), -np.inf, logs), (part.count, window.stop - window.start))
        total = np.logaddexp(total, np.logaddexp.reduce(logs, axis=1))
    return total - np.log(count)
