"""Decides which draws a fit keeps, and makes them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cogspec.inference.completer import Cells, Completer, predicted
from cogspec.inference.completion import posterior_completer, prior_completer
from cogspec.inference.converge import Run
from cogspec.ir import shapes
from cogspec.ir.evaluate import Evaluator
from cogspec.ir.primitives import Array
from cogspec.passes.compiler import Compiled
from cogspec.passes.prune import Evidence

MOST_UNTHINNED_CELLS = 1000
PRIOR_DRAWS = 1000

_THINNED_NUMBERS = 500_000
"""For each group that is thinned."""


@dataclass(frozen=True, eq=False)
class Group:
    """Draws of several nodes, one chain after another."""

    nodes: dict[str, Cells]
    chains: int
    draws: Array
    """Which of each chain's draws these are."""

    def by_chain(self, name: str) -> Array:
        """(cells, chains, draws)"""
        return self.nodes[name].values.reshape(-1, self.chains, self.draws.size)


def reported_cells(evidence: Evidence) -> dict[str, Array]:
    """Latent nodes, missing cells, and the deterministic nodes that depend on either."""
    graph = evidence.dataset.graph
    unknown = {node.name: np.flatnonzero(evidence.unknown(node.name)) for node in graph.stochastic}
    cells = {}
    for name, node in graph.nodes.items():
        if node.dist and unknown[name].size:
            cells[name] = unknown[name]
        elif node.deterministic and any(unknown[source].size for source in graph.node_sources(name)):
            cells[name] = np.arange(evidence.dataset.domain(name).size)
    return cells


def _spread(count: int, chains: int, cells: Iterable[Array]) -> Array:
    affordable = _THINNED_NUMBERS // (chains * max(1, sum(own.size for own in cells)))
    return np.arange(0, count, -(-count // max(1, affordable)))


class GroupMaker:
    """Made before sampling, so that a mistake in a node that only predictions use is found first."""

    def __init__(self, compiled: Compiled) -> None:
        self._compiled, evidence = compiled, compiled.pruned.evidence
        self.posterior: Completer = posterior_completer(compiled)
        self.prior: Completer = prior_completer(evidence)
        self._cells = reported_cells(evidence)
        self._observed = {name: np.arange(values.size) for name, values in evidence.known.items()}

    def constants(self) -> dict[str, Array]:
        """The deterministic nodes that the data settle."""
        nodes = self._compiled.dataset.graph.nodes
        wanted = {
            n: np.arange(self.posterior.size(n)) for n in nodes if nodes[n].deterministic and n not in self._cells
        }
        found = self.posterior.complete({}, 1, wanted, np.random.default_rng(0))
        return {name: cells.values[:, 0] for name, cells in found.items()}

    def after(self, run: Run, rng: np.random.Generator) -> dict[str, Group]:
        program, (chains, count) = self._compiled.program, run.log_density.shape
        latent = {name: np.flatnonzero(self._compiled.pruned.latent[name]) for name in program.values}
        ops = [
            shapes.broadcast(shapes.take(program.values[name], cells), cells.shape) for name, cells in latent.items()
        ]
        values = Evaluator(ops)(program.inputs(run.trace.columns, run.setup.tuning), chains * count)
        sampled = {name: Cells(latent[name], own) for name, own in zip(latent, values, strict=True)}
        small = {n: cells for n, cells in self._cells.items() if cells.size <= MOST_UNTHINNED_CELLS or n in sampled}
        large = {name: cells for name, cells in self._cells.items() if name not in small}
        fresh = {predicted(name): cells for name, cells in self._observed.items()}
        kept = _spread(count, chains, (large | fresh).values())
        columns = (count * np.arange(chains)[:, None] + kept).ravel()
        found = self.posterior.complete_thinned(sampled, chains * count, small, large | fresh, columns, rng)
        return {
            "posterior": Group({name: found[name] for name in small}, chains, np.arange(count)),
            "posterior_thinned": Group({name: found[name] for name in large}, chains, kept),
            "posterior_predictive": Group({name: found[predicted(name)] for name in self._observed}, chains, kept),
        }

    def before(self, rng: np.random.Generator) -> dict[str, Group]:
        unobserved = {name: cells for name, cells in self._cells.items() if name not in self._observed}
        small = {name: cells for name, cells in unobserved.items() if cells.size <= MOST_UNTHINNED_CELLS}
        kept = _spread(PRIOR_DRAWS, 1, self._observed.values())
        found = self.prior.complete_thinned({}, PRIOR_DRAWS, small, self._observed, kept, rng)
        return {
            "prior": Group({name: found[name] for name in small}, 1, np.arange(PRIOR_DRAWS)),
            "prior_predictive": Group({name: found[name] for name in self._observed}, 1, kept),
        }
