"""Expression trees of BUGS code, and the algebra of their indices."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from cogspec.errors import InputError, Position
from cogspec.spec.parser import MOST_DEPTH, MOST_TOKENS


@dataclass(frozen=True)
class Expression:
    size: int = field(init=False, compare=False, repr=False)
    depth: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        """Rewriting can multiply a tree, so its limits are kept wherever one is built."""
        parts = children(self)
        object.__setattr__(self, "size", 1 + sum(part.size for part in parts))
        object.__setattr__(self, "depth", 1 + max((part.depth for part in parts), default=0))
        if self.size > MOST_TOKENS or self.depth > MOST_DEPTH:
            raise InputError("this would give an expression that is too long for a spec")


@dataclass(frozen=True)
class Number(Expression):
    value: float


@dataclass(frozen=True)
class Counter(Expression):
    """A loop's variable. After a `#`, its name has what sets it apart from others that are spelled the same."""

    name: str


@dataclass(frozen=True)
class Blank(Expression):
    """An index or a bound that is left out."""


@dataclass(frozen=True)
class Read(Expression):
    name: str
    indices: tuple[Expression, ...] = ()
    position: Position | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Call(Expression):
    """A function or an operator. `where` is a conditional of which only the chosen branch has a meaning."""

    function: str
    arguments: tuple[Expression, ...]
    position: Position | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Loop:
    counter: str
    first: Expression
    last: Expression
    bound_name: str = field(default="", compare=False)
    """The variable that says where it ends, from which a plate may take its name."""


@dataclass(frozen=True)
class Reduce(Expression):
    function: str
    loop: Loop
    body: Expression


def call(function: str, *arguments: Expression) -> Call:
    return Call(function, arguments)


def spelling(name: str) -> str:
    return name.partition("#")[0]


def children(tree: Expression) -> tuple[Expression, ...]:
    match tree:
        case Read(indices=parts) | Call(arguments=parts):
            return parts
        case Reduce():
            return tree.loop.first, tree.loop.last, tree.body
    return ()


def walk(*trees: Expression) -> Iterator[Expression]:
    for tree in trees:
        yield tree
        yield from walk(*children(tree))


def names_read(*trees: Expression) -> set[str]:
    return {part.name for part in walk(*trees) if isinstance(part, Read)}


def free_counters(*trees: Expression) -> set[str]:
    parts = list(walk(*trees))
    bound = {part.loop.counter for part in parts if isinstance(part, Reduce)}
    return {part.name for part in parts if isinstance(part, Counter)} - bound


def rewritten(tree: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """With `change` applied to every part, the innermost first."""
    parts = tuple(rewritten(part, change) for part in children(tree))
    match tree:
        case Read():
            tree = replace(tree, indices=tuple(shifted(*split_offset(part)) for part in parts))
        case Call():
            tree = replace(tree, arguments=parts)
        case Reduce():
            tree = Reduce(tree.function, replace(tree.loop, first=parts[0], last=parts[1]), parts[2])
    return change(tree)


def substituted(tree: Expression, values: Mapping[str, Expression]) -> Expression:
    return rewritten(tree, lambda part: values.get(part.name, part) if isinstance(part, Counter) else part)


def split_offset(tree: Expression) -> tuple[Expression | None, float]:
    """An index as the sum of a part that varies, if any does, and a number."""
    match tree:
        case Number():
            return None, tree.value
        case Call(function="+" | "-" as sign, arguments=(left, right)):
            (first, offset), (second, more) = split_offset(left), split_offset(right)
            if second is None:
                return first, offset + more if sign == "+" else offset - more
            if first is None and sign == "+":
                return second, offset + more
    return tree, 0


def shifted(tree: Expression | None, offset: float) -> Expression:
    tree, own = (None, 0.0) if tree is None else split_offset(tree)
    if tree is None:
        return Number(offset + own)
    return call("+" if offset + own > 0 else "-", tree, Number(abs(offset + own))) if offset + own else tree


def counter_in(index: Expression) -> tuple[str | None, float]:
    """The counter and the offset, if the index is no more than those."""
    part, offset = split_offset(index)
    return (part.name, offset) if isinstance(part, Counter) else (None, 0)
