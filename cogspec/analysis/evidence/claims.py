"""Reads hypotheses as tests, one for each level, whose sides are equations and an event."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from cogspec.analysis.evidence.space import narrowed
from cogspec.data.cells import Domain
from cogspec.data.dataset import Dataset
from cogspec.ir.core import Op, as_number, as_truth
from cogspec.ir.functions import absolute, maximum, minimum, where
from cogspec.ir.primitives import Array
from cogspec.model import terms
from cogspec.model.graph import Graph, Hypothesis
from cogspec.model.terms import Term
from cogspec.passes.lowering import Lowerer

_KINKED = frozenset({"min", "max", "abs", "floor", "sign", "step", "rank", "<", "<=", ">", ">=", "==", "!="})


@dataclass(frozen=True, eq=False)
class Place:
    """One cell of the plates that a hypothesis varies over."""

    dataset: Dataset
    plates: tuple[str, ...]
    position: int

    def lower(self, term: Term, values: Mapping[str, Op]) -> Op:
        return self._lower(term, values)[0]

    def cells_read(self, term: Term, values: Mapping[str, Op]) -> dict[str, Array]:
        return self._lower(term, values)[1]

    def _lower(self, term: Term, values: Mapping[str, Op]) -> tuple[Op, dict[str, Array]]:
        lowerer = Lowerer(self.dataset, values, {})
        op = lowerer.lower(term, lowerer.frame(self.plates, np.array([self.position])))
        return narrowed(as_number(op)), lowerer.requested


@dataclass(frozen=True, eq=False)
class Equality:
    """One that has probability zero, so that the prior is conditioned on the gap between its sides."""

    gap: Term
    offset: float
    tolerance: float
    has_kinks: bool


@dataclass(frozen=True, eq=False)
class Claim:
    place: Place
    equalities: list[Equality]
    event: Term | None

    @property
    def terms(self) -> list[Term]:
        return [*(each.gap for each in self.equalities), *([self.event] if self.event else [])]

    @property
    def sources(self) -> frozenset[str]:
        return self.place.dataset.graph.sources(*self.terms)


def domain_of(dataset: Dataset, hypothesis: Hypothesis) -> tuple[tuple[str, ...], Domain]:
    """The plates are in the order of the first node that has them all, so that levels are named as its cells are."""
    sides = [side for side in (hypothesis.null, hypothesis.alternative) if side]
    varying, graph = terms.varying(*sides), dataset.graph
    listed = (graph.nodes[name].plates for name in terms.nodes_in(*sides))
    own = tuple(graph.plates.innermost([plate for plate in graph.plates if plate in varying]))
    plates = next((each for each in listed if set(each) == set(own)), own)
    return plates, dataset.layout.domain(plates)


def conjuncts(term: Term) -> Iterator[Term]:
    if isinstance(term, terms.Apply) and term.function == "and":
        for operand in term.operands:
            yield from conjuncts(operand)
    else:
        yield term


def conjunction(parts: list[Term]) -> Term | None:
    return reduce(lambda a, b: terms.call("and", a, b), parts) if parts else None


def sides_of_equality(graph: Graph, term: Term) -> tuple[Term, Term] | None:
    """For an equality that involves a continuous node."""
    if not (isinstance(term, terms.Apply) and term.function == "=="):
        return None
    left, right = term.operands
    return None if all(graph.nodes[name].is_discrete for name in graph.sources(term)) else (left, right)


def has_kinks(graph: Graph, term: Term) -> bool:
    """Whether the term can be flat or jump, so that an equality may have positive probability."""
    for part in terms.walk(term):
        if isinstance(part, terms.NodeValue):
            node = graph.nodes[part.node]
            if node.is_discrete or node.name in graph.recurrent:
                return True
            if node.deterministic and has_kinks(graph, node.deterministic):
                return True
        elif isinstance(part, terms.Apply | terms.Along) and part.function in _KINKED and graph.sources(part):
            return True
    return False


def distance_from(event: Op) -> Op:
    """0 where the event holds, and elsewhere a positive measure of how far off it is."""
    truth = as_truth(event)
    return where(truth, 0.0, maximum(-margin_of(truth), 1e-300))


def margin_of(truth: Op) -> Op:
    """A number that grows towards the inside of an event."""
    match truth.name, truth.args:
        case "lt" | "le", (smaller, larger):
            return larger - smaller
        case "eq", (left, right):
            return -absolute(left - right)
        case "and" | "or", (first, second):
            return (minimum if truth.name == "and" else maximum)(margin_of(first), margin_of(second))
        case "not", (inner,):
            return -margin_of(inner)
        case "reshape" | "float", (inner,):
            return margin_of(inner)
    return as_number(truth) - 0.5
