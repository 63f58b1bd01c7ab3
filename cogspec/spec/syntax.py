"""Expression trees as the user wrote them. Each knows its place in the file."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from cogspec.errors import Position


@dataclass(frozen=True)
class Syntax:
    position: Position | None = field(compare=False, repr=False)


@dataclass(frozen=True)
class Number(Syntax):
    value: float
    text: str


@dataclass(frozen=True)
class Quoted(Syntax):
    text: str


@dataclass(frozen=True)
class Name(Syntax):
    name: str


@dataclass(frozen=True)
class Operation(Syntax):
    """A binary operator by its symbol or word, or the unary `neg` or `not`. Power is `^`."""

    operator: str
    operands: tuple[Syntax, ...]


@dataclass(frozen=True)
class Conditional(Syntax):
    condition: Syntax
    then: Syntax
    otherwise: Syntax


@dataclass(frozen=True)
class Argument:
    name: str | None
    value: Syntax


@dataclass(frozen=True)
class Call(Syntax):
    function: str
    arguments: tuple[Argument, ...]


@dataclass(frozen=True)
class Subscript(Syntax):
    target: Syntax
    arguments: tuple[Argument, ...]


@dataclass(frozen=True)
class Listing(Syntax):
    items: tuple[Syntax, ...]


def children(tree: Syntax) -> tuple[Syntax, ...]:
    match tree:
        case Operation(operands=parts) | Listing(items=parts):
            return parts
        case Conditional():
            return (tree.then, tree.condition, tree.otherwise)
        case Call():
            return tuple(argument.value for argument in tree.arguments)
        case Subscript():
            return (tree.target, *(argument.value for argument in tree.arguments))
    return ()


def walk(tree: Syntax) -> Iterator[Syntax]:
    pending = [tree]
    while pending:
        part = pending.pop()
        yield part
        pending += reversed(children(part))
