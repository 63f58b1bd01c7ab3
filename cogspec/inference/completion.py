"""The steps that complete draws: they recover summed-out nodes, draw other cells forward and compute the rest."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import partial

import numpy as np

from cogspec.errors import blame
from cogspec.inference.completer import Completer, Step, predicted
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
from cogspec.passes.enumeration import Enumeration, draw_index
from cogspec.passes.hoist import hoist
from cogspec.passes.lowering import Lowerer
from cogspec.passes.parts import Part, parts_of, value_term
from cogspec.passes.prune import Evidence
from cogspec.passes.thresholds import Threshold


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
    steps: list[Step] = []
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


def _predictions(lowerer: Lowerer, parts: Sequence[Part]) -> Iterator[Step]:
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
) -> Iterator[Step]:
    """Nodes that depend on their own past are drawn one level at a time, for all subjects at once.

    What the cycles look back at is kept from wave to wave, so that no wave computes the whole history again.
    """
    graph, layout = lowerer.graph, lowerer.layout
    above, own = graph.looks(graph.ancestors(ring[0])), graph.looks(ring)
    pasts = {
        look: variable(f"past {number}", (layout.domain(look.plates).size,), ANYTHING)
        for number, look in enumerate(graph.cycles)
        if look in above
    }
    sizes |= {past.attrs[0]: past.size for past in pasts.values()}
    kept = [past.attrs[0] for past in pasts.values()]
    yield from (_computed(past.attrs[0], lowerer.solved(look)) for look, past in pasts.items() if look not in own)
    lowerer, clock = lowerer.with_pasts(pasts), Clock(layout, own)

    def drawn(part: Part, chosen: Array) -> Step:
        return _forward(lowerer, part.only(chosen), also_needs=kept)

    def remembered(look: terms.Previous, chosen: Array) -> Step:
        cells = np.flatnonzero(chosen)
        value = lowerer.lower(look.operand, lowerer.frame(look.plates, cells))
        return _computed(pasts[look].attrs[0], shapes.broadcast(value, cells.shape), cells)

    waves: list[tuple[Callable[[Array], Step], Array]] = []
    for node in (graph.nodes[name] for name in graph.nodes if name in ring and graph.nodes[name].dist):
        for part in _whole(lowerer, node, held):
            steps = np.broadcast_to(clock.steps(part.frame(lowerer).coordinates), part.count)
            waves.append((partial(drawn, part), steps))
    for look in filter(pasts.__contains__, own):
        at = layout.domain(look.plates).coordinates
        waves.append((partial(remembered, look), np.where(is_looked_at(layout, look, at), clock.steps(at), -1)))
    for wave in range(1 + max((int(steps.max()) for _, steps in waves), default=-1)):
        yield from (step(steps == wave) for step, steps in waves if (steps == wave).any())


def _forward(lowerer: Lowerer, part: Part, name: str | None = None, also_needs: Collection[str] = ()) -> Step:
    draw, target = drawer(lowerer, part), name or part.node.name

    def run(values: dict[str, Array], count: int, rng: np.random.Generator) -> None:
        values[target][part.cells] = draw(values, count, rng)

    return Step({target: part.cells.ravel()}, lowerer.graph.sources(*part.node.terms).union(also_needs), run)


def _computed(name: str, value: Op, cells: Array | None = None) -> Step:
    evaluator = Evaluator([value])

    def run(values: dict[str, Array], count: int, _: np.random.Generator) -> None:
        values[name][slice(None) if cells is None else cells] = evaluator(values, count)[0]

    return Step({name: np.arange(value.size) if cells is None else cells}, variables_of(value), run)


def _deterministic(lowerer: Lowerer) -> Iterator[Step]:
    for node in filter(lambda node: node.deterministic, lowerer.graph.nodes.values()):
        with blame(node.position, node.name):
            value = lowerer.lower(value_term(lowerer.dataset, node), lowerer.frame(node.plates))
        yield _computed(node.name, shapes.broadcast(value, (lowerer.dataset.domain(node.name).size,)))


def _recovery(evidence: Evidence, found: Enumeration | Threshold) -> Step:
    tables = hoist(found.tables(evidence.placeholders, Summer(collapse=True)))
    evaluator = Evaluator(tables)
    writes = {name: np.flatnonzero(found.pruned.latent[name]) for name in found.nodes}
    if isinstance(found, Enumeration):

        def run(values: dict[str, Array], count: int, rng: np.random.Generator) -> None:
            for window, weights in evaluator.chunks(values, count):
                found.recover(weights, {name: values[name][:, window] for name in found.nodes}, rng)

        return Step(writes, variables_of(*tables), run)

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

    return Step(writes, variables_of(*tables).keys() | evidence.dataset.graph.sources(*prior.node.terms), redraw)
