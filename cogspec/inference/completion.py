"""Completes draws: recovers summed-out nodes, draws pruned cells forward and computes deterministic nodes."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial

import numpy as np

from cogspec.data.dataset import Dataset
from cogspec.errors import blame
from cogspec.inference.forward import drawer, scalar_drawer
from cogspec.ir import shapes
from cogspec.ir.core import Op, variable, variables_of
from cogspec.ir.evaluate import Evaluator
from cogspec.ir.primitives import Array
from cogspec.ir.ranges import ANYTHING
from cogspec.model import terms
from cogspec.model.distributions.wiener import TIME_GIVEN_RESPONSE
from cogspec.model.graph import Node
from cogspec.passes.collapse import Summer
from cogspec.passes.compiler import Compiled
from cogspec.passes.cycles import Clock, is_looked_at
from cogspec.passes.hoist import hoist
from cogspec.passes.lowering import Lowerer
from cogspec.passes.parts import Part, parts_of, value_term
from cogspec.passes.prune import Evidence
from cogspec.passes.sum_out import Enumeration, draw_index
from cogspec.passes.thresholds import Threshold

_CHUNK_ELEMENTS = 4_000_000

type _Run = Callable[[dict[str, Array], int, np.random.Generator], None]


@dataclass(frozen=True, eq=False)
class Cells:
    """Draws of some of a node's cells."""

    positions: Array
    values: Array
    """(positions, draws)"""

    def at(self, draws: Array | slice) -> "Cells":
        return Cells(self.positions, self.values[:, draws])


@dataclass(frozen=True, eq=False)
class _Step:
    writes: dict[str, Array]
    needs: Collection[str]
    run: _Run


def predicted(name: str) -> str:
    """The name under which a completer draws an observed node afresh, given its parents as they are."""
    return f"{name}.predicted"


class Completer:
    def __init__(
        self, dataset: Dataset, known: Mapping[str, Array], steps: Sequence[_Step], sizes: Mapping[str, int] = {}
    ) -> None:
        """`sizes` has the vectors that the steps keep beside the nodes."""
        self._dataset, self._known, self._steps, self._sizes = dataset, known, steps, sizes

    def size(self, name: str) -> int:
        return self._sizes.get(name) or self._dataset.domain(name.removesuffix(predicted(""))).size

    def complete(
        self, given: Mapping[str, Cells], count: int, wanted: Mapping[str, Array], rng: np.random.Generator
    ) -> dict[str, Cells]:
        """The wanted positions of each node, for `count` draws that extend the given ones."""
        return self.complete_thinned(given, count, wanted, {}, np.zeros(0, dtype=int), rng)

    def complete_thinned(
        self,
        given: Mapping[str, Cells],
        count: int,
        wanted: Mapping[str, Array],
        thinned: Mapping[str, Array],
        kept: Array,
        rng: np.random.Generator,
    ) -> dict[str, Cells]:
        """Also the nodes in `thinned`, at the ascending draws `kept` alone, jointly with the others."""
        steps, names = self._plan(given, wanted)
        passed_on = names & self._plan(given, thinned)[1]
        results = {name: Cells(positions, np.empty((positions.size, count))) for name, positions in wanted.items()}
        carried = {
            name: Cells(np.arange(self.size(name)), np.empty((self.size(name), kept.size))) for name in passed_on
        }
        chunk = max(1, _CHUNK_ELEMENTS // max(1, sum(map(self.size, names))))
        for start in range(0, count, chunk):
            window = slice(start, min(start + chunk, count))
            values = {name: self._begin(name, given.get(name), window) for name in names}
            for step in steps:
                step.run(values, window.stop - start, rng)
            for name, result in results.items():
                result.values[:, window] = values[name][result.positions]
            inside = (kept >= start) & (kept < window.stop)
            for name, cells in carried.items():
                cells.values[:, inside] = values[name][:, kept[inside] - start]
        if thinned:
            results |= self.complete(
                {name: cells.at(kept) for name, cells in given.items()} | carried, kept.size, thinned, rng
            )
        return results

    def _plan(self, given: Mapping[str, Cells], wanted: Collection[str]) -> tuple[list[_Step], set[str]]:
        def is_given(step: _Step) -> bool:
            return all(
                name in given and np.isin(cells, given[name].positions).all() for name, cells in step.writes.items()
            )

        open_steps, names = [step for step in self._steps if not is_given(step)], set(wanted)
        while True:
            steps = [step for step in open_steps if names.intersection(step.writes)]
            if (wider := names.union(*(step.needs for step in steps), *(step.writes for step in steps))) == names:
                return steps, names
            names = wider

    def _begin(self, name: str, given: Cells | None, window: slice) -> Array:
        known = self._known.get(name)
        if known is not None and given is None and not np.isnan(known).any():
            return known[:, None]
        values = np.empty((self.size(name), window.stop - window.start))
        values[:] = np.nan if known is None else known[:, None]
        if given:
            values[given.positions] = given.values[:, window]
        return values


def posterior_completer(compiled: Compiled) -> Completer:
    """To be given the sampled cells. It also offers `predicted(name)` for each observed node."""
    dataset, pruned, evidence = compiled.dataset, compiled.pruned, compiled.pruned.evidence
    lowerer = Lowerer(dataset, evidence.placeholders, evidence.known, forward=True)
    steps = [_recovery(evidence, found) for found in compiled.sums]
    for node in dataset.graph.stochastic:
        open_cells = evidence.unknown(node.name) & ~pruned.latent.get(node.name, np.False_)
        censored = evidence.censored.get(node.name, np.False_)
        with blame(node.position, node.name):
            parts = parts_of(lowerer, node, "latent", open_cells & ~censored)
            steps += [
                _forward(lowerer, part) for part in parts + parts_of(lowerer, node, "censored", open_cells & censored)
            ]
    outcomes: list[Part] = []
    for node in filter(lambda node: node.is_observed, dataset.graph.stochastic):
        with blame(node.position, node.name):
            outcomes += _whole(lowerer, node)
    steps += _predictions(lowerer, outcomes)
    return Completer(dataset, evidence.known, [*steps, *_deterministic(lowerer)])


def prior_completer(
    evidence: Evidence, held: Mapping[str, Array] | None = None, repeated: Collection[Part] = ()
) -> Completer:
    """Draws every node that it is not given, observed ones too.

    `held` marks the cells that will be given where that is only part of a node. It draws the parts in `repeated`
    once more, as `predicted(name)`.
    """
    dataset, graph = evidence.dataset, evidence.dataset.graph
    lowerer = Lowerer(dataset, evidence.placeholders, {}, forward=True)
    steps: list[_Step] = []
    done: set[str] = set()
    sizes: dict[str, int] = {}
    for node in graph.stochastic:
        if ring := graph.recurrent.get(node.name):
            steps += [] if node.name in done else _in_waves(lowerer, ring, held, sizes)
            done.update(ring)
        else:
            with blame(node.position, node.name):
                steps += [_forward(lowerer, part) for part in _whole(lowerer, node, held)]
    steps += _predictions(lowerer, sorted(repeated, key=lambda part: list(graph.nodes).index(part.node.name)))
    return Completer(dataset, {}, [*steps, *_deterministic(lowerer)], sizes)


def _predictions(lowerer: Lowerer, parts: Sequence[Part]) -> Iterator[_Step]:
    """Each is drawn given its parents as they are, except that a diffusion's time follows its predicted response."""
    for part in parts:
        own, read = lowerer, set[str]()
        responses = [draw.arguments["response"] for draw in part.node.draws if draw.family is TIME_GIVEN_RESPONSE]
        for name in set(terms.nodes_in(*responses)).intersection(other.node.name for other in parts):
            own, read = copy(lowerer), {predicted(name)}
            fresh = {name: variable(predicted(name), lowerer.values[name].shape)}
            own.redirected = dict.fromkeys(responses, Lowerer(lowerer.dataset, fresh, {}, forward=True))
        with blame(part.node.position, part.node.name):
            yield _forward(own, part, predicted(part.node.name), read)


def _whole(lowerer: Lowerer, node: Node, held: Mapping[str, Array] | None = None) -> list[Part]:
    nothing = np.zeros(lowerer.dataset.domain(node.name).size, dtype=bool)
    return parts_of(lowerer, node, "latent", ~(held or {}).get(node.name, nothing))


def _in_waves(
    lowerer: Lowerer, ring: Sequence[str], held: Mapping[str, Array] | None, sizes: dict[str, int]
) -> Iterator[_Step]:
    """Nodes that depend on their own past are drawn one level at a time, for all subjects at once.

    What the cycles look back at is kept from wave to wave, so that no wave computes the whole history again.
    """
    graph, layout = lowerer.graph, lowerer.layout
    above, own = graph.ancestors(ring[0]), graph.looks(ring)
    pasts = {
        look: variable(f"past {number}", (layout.domain(look.plates).size,), ANYTHING)
        for number, look in enumerate(graph.cycles)
        if look in graph.looks(above)
    }
    sizes |= {past.attrs[0]: past.size for past in pasts.values()}
    kept = [past.attrs[0] for past in pasts.values()]
    yield from (_computed(past.attrs[0], lowerer.solved(look)) for look, past in pasts.items() if look not in own)
    lowerer, clock = lowerer.with_pasts(pasts), Clock(layout, own)

    def drawn(part: Part, chosen: Array) -> _Step:
        return _forward(lowerer, part.only(chosen), also_needs=kept)

    def remembered(look: terms.Previous, chosen: Array) -> _Step:
        cells = np.flatnonzero(chosen)
        value = lowerer.lower(look.operand, lowerer.frame(look.plates, cells))
        return _computed(pasts[look].attrs[0], shapes.broadcast(value, cells.shape), cells)

    waves: list[tuple[Callable[[Array], _Step], Array]] = []
    for node in (graph.nodes[name] for name in graph.nodes if name in ring and graph.nodes[name].dist):
        for part in _whole(lowerer, node, held):
            steps = np.broadcast_to(clock.steps(part.frame(lowerer).coordinates), part.count)
            waves.append((partial(drawn, part), steps))
    for look in filter(pasts.__contains__, own):
        at = layout.domain(look.plates).coordinates
        waves.append((partial(remembered, look), np.where(is_looked_at(layout, look, at), clock.steps(at), -1)))
    for wave in range(1 + max((int(steps.max()) for _, steps in waves), default=-1)):
        yield from (step(steps == wave) for step, steps in waves if (steps == wave).any())


def _forward(lowerer: Lowerer, part: Part, name: str | None = None, also_needs: Collection[str] = ()) -> _Step:
    draw, target = drawer(lowerer, part), name or part.node.name

    def run(values: dict[str, Array], count: int, rng: np.random.Generator) -> None:
        values[target][part.cells] = draw(values, count, rng)

    return _Step({target: part.cells.ravel()}, lowerer.graph.sources(*part.node.terms).union(also_needs), run)


def _computed(name: str, value: Op, cells: Array | None = None) -> _Step:
    evaluator = Evaluator([value])

    def run(values: dict[str, Array], count: int, _: np.random.Generator) -> None:
        values[name][slice(None) if cells is None else cells] = evaluator(values, count)[0]

    return _Step({name: np.arange(value.size) if cells is None else cells}, variables_of(value), run)


def _deterministic(lowerer: Lowerer) -> Iterator[_Step]:
    for node in filter(lambda node: node.deterministic, lowerer.graph.nodes.values()):
        with blame(node.position, node.name):
            value = lowerer.lower(value_term(lowerer.dataset, node), lowerer.frame(node.plates))
        yield _computed(node.name, shapes.broadcast(value, (lowerer.dataset.domain(node.name).size,)))


def _recovery(evidence: Evidence, found: Enumeration | Threshold) -> _Step:
    tables = hoist(found.tables(evidence.placeholders, Summer(collapse=True)))
    evaluator = Evaluator(tables)
    writes = {name: np.flatnonzero(found.pruned.latent[name]) for name in found.nodes}
    if isinstance(found, Enumeration):

        def run(values: dict[str, Array], count: int, rng: np.random.Generator) -> None:
            for window, weights in evaluator.chunks(values, count):
                found.recover(weights, {name: values[name][:, window] for name in found.nodes}, rng)

        return _Step(writes, variables_of(*tables), run)

    prior = found.prior
    assert isinstance(prior.dist, terms.Draw)
    ends = variable("interval start", (prior.count,)), variable("interval end", (prior.count,))
    draw, columns = scalar_drawer(evidence.lowerer(), prior, prior.dist, ends), np.arange(prior.count)[:, None]

    def redraw(values: dict[str, Array], count: int, rng: np.random.Generator) -> None:
        chosen = np.empty((prior.count, count), dtype=int)
        for window, (weights,) in evaluator.chunks(values, count):
            chosen[:, window] = draw_index(
                np.broadcast_to(weights, (*weights.shape[:2], window.stop - window.start)), rng
            )
        interval = {end.attrs[0]: found.edges[chosen + side, columns] for side, end in enumerate(ends)}
        values[prior.node.name][prior.cells] = draw(values | interval, count, rng)

    return _Step(writes, variables_of(*tables).keys() | evidence.dataset.graph.sources(*prior.node.terms), redraw)
