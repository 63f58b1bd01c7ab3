"""Expressions with their names resolved and their plates known."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

from cogspec.errors import Position
from cogspec.model.distributions.family import Signature


@dataclass(frozen=True, eq=False)
class Term:
    plates: frozenset[str]
    """What it varies over, with their ancestors."""
    level_of: str | None
    """The plate whose levels are its values, if they are not numbers."""


@dataclass(frozen=True, eq=False)
class Constant(Term):
    value: float


@dataclass(frozen=True, eq=False)
class NodeValue(Term):
    node: str
    position: Position | None


@dataclass(frozen=True, eq=False)
class IsMissing(Term):
    node: str


@dataclass(frozen=True, eq=False)
class CurrentLevel(Term):
    """The level of `level_of` at the cell being computed."""


@dataclass(frozen=True, eq=False)
class NamedLevel(Term):
    label: str
    position: Position | None


@dataclass(frozen=True, eq=False)
class LevelNumber(Term):
    """The number that a level's label spells."""

    level: Term
    position: Position | None


@dataclass(frozen=True, eq=False)
class LevelOrder(Term):
    """A level's place in its plate's order."""

    level: Term
    position: Position | None


@dataclass(frozen=True, eq=False)
class HasLabel(Term):
    level: Term
    labels: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Apply(Term):
    function: str
    operands: tuple[Term, ...]


@dataclass(frozen=True, eq=False)
class Choose(Term):
    """A conditional expression or, when the branches are `Draw`s, a conditional distribution."""

    condition: Term
    then: Term
    otherwise: Term


@dataclass(frozen=True, eq=False)
class Unlisted(Term):
    """Stands for the labels that a mapping leaves out. Reaching it is an error."""

    plate: str
    position: Position | None


@dataclass(frozen=True, eq=False)
class Along(Term):
    """`sum`, `prod`, `max` or `logsumexp`, which reduce the plate; `cumsum` or `rank`, which keep it."""

    function: str
    operand: Term
    over: str
    by: tuple[str, ...]
    position: Position | None


@dataclass(frozen=True, eq=False)
class Previous(Term):
    operand: Term
    initial: Term
    over: str
    by: tuple[str, ...]
    position: Position | None


@dataclass(frozen=True, eq=False)
class Pick(Term):
    """The target with each of `axes` set to the level that the matching index gives."""

    target: Term
    axes: tuple[str, ...]
    indices: tuple[Term, ...]
    position: Position | None


@dataclass(frozen=True, eq=False)
class Increments(Term):
    """The probabilities of the levels of `over`, from cumulative ones along the shorter plate `cuts`."""

    cumulative: Term
    cuts: str
    over: str
    position: Position | None


@dataclass(frozen=True, eq=False)
class Draw(Term):
    family: Signature
    names: tuple[str, ...]
    values: tuple[Term, ...]
    over: tuple[str, ...] = ()

    @property
    def arguments(self) -> dict[str, Term]:
        return dict(zip(self.names, self.values, strict=True))


def parts(term: Term) -> Iterator[Term]:
    for field in fields(term):
        value = getattr(term, field.name)
        yield from (item for item in (value if isinstance(value, tuple) else (value,)) if isinstance(item, Term))


def walk(*roots: Term, into_past: bool = True) -> Iterator[Term]:
    """Every distinct part. With `into_past` false, what `previous` looks back at is left out."""
    seen: set[Term] = set()
    pending = list(reversed(roots))
    while pending:
        term = pending.pop()
        if term not in seen:
            seen.add(term)
            yield term
            pending += [term.initial] if isinstance(term, Previous) and not into_past else reversed(list(parts(term)))


def nodes_in(*roots: Term, into_past: bool = True) -> list[str]:
    found = (term.node for term in walk(*roots, into_past=into_past) if isinstance(term, NodeValue))
    return list(dict.fromkeys(found))


def draws_of(dist: Term) -> list[Draw]:
    return [term for term in walk(dist) if isinstance(term, Draw)]


def constant(value: float) -> Term:
    return Constant(frozenset(), None, value)


def written_number(term: Term | None) -> float | None:
    """The value of a term that is a plain number, with or without a minus sign."""
    match term:
        case Constant(value=value):
            return value
        case Apply(function="neg", operands=(Constant(value=value),)):
            return -value
    return None


def call(function: str, *operands: Term) -> Term:
    return Apply(varying(*operands), None, function, operands)


def choose(condition: Term, then: Term, otherwise: Term) -> Term:
    return Choose(varying(condition, then, otherwise), then.level_of, condition, then, otherwise)


def varying(*terms: Term) -> frozenset[str]:
    return frozenset().union(*(term.plates for term in terms))
