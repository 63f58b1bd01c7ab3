"""The typed graph: what every later stage knows of a model."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from cogspec.errors import Position
from cogspec.model import terms
from cogspec.model.distributions import vectors
from cogspec.model.distributions.family import Family
from cogspec.model.plates import Plates
from cogspec.model.terms import Term
from cogspec.spec.loader import Spec
from cogspec.spec.syntax import Syntax

type TermBounds = tuple[Term | None, Term | None]


@dataclass(frozen=True)
class Reading:
    """An `observed` expression, for all cells or for those with one label of one plate."""

    expression: Syntax
    plate: str | None = None
    label: str | None = None


@dataclass(frozen=True)
class Censoring:
    when: Term
    bounds: TermBounds


@dataclass(frozen=True, eq=False)
class Node:
    name: str
    position: Position | None
    plates: tuple[str, ...]
    """As listed, less those that another listed plate is nested in."""
    level_of: str | None = None
    dist: Term | None = None
    """A `Draw`, or a `Choose` between them."""
    deterministic: Term | None = None
    readings: tuple[Reading, ...] = ()
    truncation: TermBounds = (None, None)
    censoring: Censoring | None = None
    ordered: str | None = None

    @property
    def is_observed(self) -> bool:
        return bool(self.readings)

    @property
    def is_input(self) -> bool:
        return self.dist is None and self.deterministic is None

    @cached_property
    def draws(self) -> list[terms.Draw]:
        return terms.draws_of(self.dist) if self.dist else []

    @property
    def is_discrete(self) -> bool:
        """Whether it is stochastic with whole numbers or levels as values."""
        return bool(self.draws) and is_discrete_draw(self.draws[0])

    @property
    def joint_plates(self) -> tuple[str, ...]:
        """The plates along which its cells are drawn together."""
        if self.ordered:
            return (self.ordered,)
        return self.draws[0].over if self.draws and self.draws[0].family is not vectors.CATEGORICAL else ()

    @property
    def terms(self) -> list[Term]:
        censoring = (self.censoring.when, *self.censoring.bounds) if self.censoring else ()
        return [term for term in (self.dist, self.deterministic, *self.truncation, *censoring) if term]

    @cached_property
    def parents(self) -> list[str]:
        return terms.nodes_in(*self.terms)


def is_discrete_draw(draw: terms.Draw) -> bool:
    if isinstance(draw.family, Family):
        return draw.family.discrete
    return draw.family in (vectors.CATEGORICAL, vectors.MULTINOMIAL, vectors.PERMUTATION)


@dataclass(frozen=True)
class Hypothesis:
    name: str
    position: Position | None
    null: Term | None
    alternative: Term | None


@dataclass(frozen=True, eq=False)
class Graph:
    spec: Spec
    plates: Plates
    nodes: dict[str, Node]
    """Parents come before their children, except where a child looks back with `previous`."""
    hypotheses: dict[str, Hypothesis]
    _sources: dict[str, frozenset[str]] = field(default_factory=dict)

    @property
    def stochastic(self) -> list[Node]:
        return [node for node in self.nodes.values() if node.dist]

    def sources(self, *roots: Term) -> frozenset[str]:
        """The stochastic nodes that the terms use, directly or through deterministic nodes."""
        return frozenset().union(*map(self.node_sources, terms.nodes_in(*roots)))

    def node_sources(self, name: str) -> frozenset[str]:
        if name not in self._sources:
            reached = {name} if self.nodes[name].dist else self.ancestors(name, through_stochastic=False)
            self._sources[name] = frozenset(other for other in reached if self.nodes[other].dist)
        return self._sources[name]

    def ancestors(self, name: str, through_stochastic: bool = True) -> set[str]:
        found: set[str] = set()
        pending = list(self.nodes[name].parents)
        while pending:
            if (parent := pending.pop()) not in found:
                found.add(parent)
                if through_stochastic or not self.nodes[parent].dist:
                    pending += self.nodes[parent].parents
        return found

    def looks(self, names: Iterable[str]) -> tuple[terms.Previous, ...]:
        """Every `previous` in these nodes."""
        written = terms.walk(*(term for name in names for term in self.nodes[name].terms))
        return tuple(term for term in written if isinstance(term, terms.Previous))

    def _rings(self, names: Iterable[str], through_stochastic: bool) -> dict[str, tuple[str, ...]]:
        if not self.looks(self.nodes):
            return {}
        above = {name: self.ancestors(name, through_stochastic) for name in names}
        above = {name: own for name, own in above.items() if name in own}
        return {name: tuple(n for n in above if n in own and name in above[n]) for name, own in above.items()}

    @cached_property
    def recurrent(self) -> dict[str, tuple[str, ...]]:
        """The nodes that depend on their own past, each with all the nodes of its ring."""
        return self._rings(self.nodes, through_stochastic=True)

    @cached_property
    def cycles(self) -> dict[terms.Previous, tuple[terms.Previous, ...]]:
        """Each `previous` that closes a ring of deterministic nodes, with all that close the same ring."""
        computed = [name for name in self.recurrent if self.nodes[name].deterministic]
        found: dict[terms.Previous, tuple[terms.Previous, ...]] = {}
        for ring in dict.fromkeys(self._rings(computed, through_stochastic=False).values()):
            closing = tuple(look for look in self.looks(ring) if set(terms.nodes_in(look.operand)).intersection(ring))
            found |= dict.fromkeys(closing, closing)
        return found
