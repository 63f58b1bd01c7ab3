"""The log likelihood of each observation at each draw, a few observations at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cogspec.analysis.evidence.source import posterior_cells
from cogspec.analysis.results import Results
from cogspec.errors import InputError, listing
from cogspec.ir import shapes
from cogspec.ir.core import Op, as_op, const, variables_of
from cogspec.ir.evaluate import evaluate
from cogspec.ir.functions import logsumexp_first, where
from cogspec.ir.primitives import Array
from cogspec.ir.structure import Signatures, restrict
from cogspec.passes import densities
from cogspec.passes.compiler import Compiled
from cogspec.passes.enumeration import Enumeration
from cogspec.passes.parts import Part, anywhere

_CHUNK_NUMBERS = 4_000_000
_IMPOSSIBLE = -1e6
"""Stands for the log of 0 where one term must be taken out of a sum again."""


@dataclass(frozen=True, eq=False)
class Pointwise:
    """Some observations of one node. A vector that is drawn jointly is one observation, at its first cell."""

    node: str
    cells: Array
    kinds: Array
    """For each cell, its row among the distinct log likelihoods."""
    terms: Op
    inputs: dict[str, Array]
    shape: tuple[int, int]

    def chunks(self) -> Iterator[Array]:
        """The distinct log likelihoods in order, as (some rows, chains, draws)."""
        count, size = self.shape[0] * self.shape[1], self.terms.size
        for rows in np.array_split(np.arange(size), min(size, 1 + size * count // _CHUNK_NUMBERS)):
            own = shapes.broadcast(restrict(self.terms, rows), rows.shape) if rows.size < size else self.terms
            yield evaluate(own, self.inputs, count).reshape(-1, *self.shape)


def pointwise(results: Results, most_draws: int | None = None) -> list[Pointwise]:
    """Censored cells count as observations, and missing ones do not."""
    compiled, (chains, count) = results.compiled, results.stats["lp"].shape
    kept = np.arange(0, count, 1 + (chains * count - 1) // (most_draws or chains * count))
    distinct, signatures = [], Signatures()
    for part, terms in _terms(compiled):
        _, first, kinds = np.unique(signatures.of_columns(terms), return_index=True, return_inverse=True)
        order = np.argsort(first)
        fewer = shapes.broadcast(restrict(terms, first[order]), first.shape) if first.size < terms.size else terms
        distinct.append((part, np.argsort(order)[kinds], fewer))
    drawn = posterior_cells(results, compiled, variables_of(*(terms for _, _, terms in distinct)))
    columns = (count * np.arange(chains)[:, None] + kept).ravel()
    inputs = {name: cells.values[:, columns] for name, cells in drawn.items()}
    return [
        Pointwise(part.node.name, part.first_cells, kinds, terms, inputs, (chains, kept.size))
        for part, kinds, terms in distinct
    ]


def log_likelihood(results: Results, name: str) -> tuple[Array, Array]:
    """A node's observed cells in order, and their log likelihoods, (cells, chains, draws)."""
    parts = pointwise(results)
    if not (own := [part for part in parts if part.node == name]):
        observed = listing(dict.fromkeys(part.node for part in parts)) or "none"
        raise InputError(f"{name} is not an observed stochastic node", hint=f"those are: {observed}")
    cells = np.concatenate([part.cells for part in own])
    values = np.concatenate([np.concatenate(list(part.chunks()))[part.kinds] for part in own])
    return np.sort(cells), values[np.argsort(cells)]


def _terms(compiled: Compiled) -> Iterator[tuple[Part, Op]]:
    evidence = compiled.pruned.evidence
    done = {name: np.zeros(values.size, dtype=bool) for name, values in evidence.known.items()}
    for found in compiled.sums:
        if isinstance(found, Enumeration) and len(found.layers) == 1:
            for part, terms in _summed_over(found):
                done[part.node.name][part.cells] = True
                yield part, terms
    for whole in filter(lambda part: part.is_evidence, compiled.pruned.densities):
        name = whole.node.name
        if whole.role == "observed" and anywhere(evidence.unknown(name), whole.cells).any():
            raise InputError(f"some vectors of {name} are only partly observed, so they have no pointwise likelihood")
        part = whole.only(~anywhere(done[name], whole.cells))
        if part.count:
            part = replace(part, role="censored") if part.role == "limited" else part
            yield part, shapes.broadcast(densities.log_density(evidence.lowerer(), part), (part.count,))


def _summed_over(found: Enumeration) -> Iterator[tuple[Part, Op]]:
    """Each observation given the others, with the discrete node summed out.

    Given a trial's own indicator its likelihood is nearly all or nothing, and leaving it out could not be estimated.
    """
    (layer,) = found.layers
    lowerer = found.pruned.evidence.lowerer(None, {layer.node: layer.states})
    states, count = len(layer.states.table), layer.counts.size
    table, each = const(np.where(np.arange(states)[:, None] < layer.counts, 0.0, -np.inf)), []
    parts = [*layer.parts, *layer.cell_parts]
    for part, component in parts:
        density = densities.log_density(lowerer, part, [layer.node])
        each.append(shapes.broadcast(where(density > _IMPOSSIBLE, density, _IMPOSSIBLE), (states, part.count)))
        table += shapes.segment_sum(each[-1], component, count)
    if layer.chains:
        table = layer.chains.smoothed(shapes.broadcast(table, (states, count)))
    for (part, component), own in zip(parts, each, strict=True):
        if part.role in ("observed", "censored"):
            joint = shapes.broadcast(shapes.take(as_op(table), component), own.shape)
            rest = shapes.broadcast(joint - own, own.shape)
            yield part, shapes.broadcast(logsumexp_first(joint) - logsumexp_first(rest), (part.count,))
