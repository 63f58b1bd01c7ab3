"""What a diagram shows of a model, before anything has a place."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

from cogspec.errors import InputError
from cogspec.model import terms
from cogspec.model.graph import Graph
from cogspec.render.equations_expressions import is_truth
from cogspec.render.equations_symbols import Symbols, upright

type Shading = Literal["latent", "partly observed", "observed"]

_ALWAYS_WHOLE = ("<", "<=", ">", ">=", "==", "!=", "and", "or", "not", "sign", "step", "floor", "rank")
_KEEPS_WHOLE = ("+", "-", "*", "neg", "abs", "min", "max", "sum", "prod", "cumsum")


@dataclass(frozen=True)
class Variable:
    name: str
    symbol: str
    plates: frozenset[str]
    is_discrete: bool
    is_deterministic: bool
    shading: Shading
    hint: tuple[int, int] | None
    """A place on the grid, whose columns are half a node's spacing apart."""


class Link(NamedTuple):
    parent: int
    child: int
    is_lagged: bool
    """Whether the child uses only the parent's value at the previous level."""


@dataclass(frozen=True)
class Structure:
    variables: list[Variable]
    links: list[Link]
    captions: dict[str, str]
    """LaTeX for each plate that has nodes, every plate after those that it is nested in."""

    def members(self, plate: str) -> list[int]:
        return [number for number, variable in enumerate(self.variables) if plate in variable.plates]


def structure_of(graph: Graph, partly_observed: Collection[str] = ()) -> Structure:
    symbols, discrete, hints = Symbols(graph), _discrete_nodes(graph), _hints(graph)
    numbers = {name: number for number, name in enumerate(graph.nodes)}
    variables, links = [], []
    for name, node in graph.nodes.items():
        shading: Shading = (
            "partly observed" if name in partly_observed else "observed" if node.is_observed else "latent"
        )
        plates, is_computed = graph.plates.closure(node.plates), node.deterministic is not None
        variables.append(
            Variable(name, symbols.node(name), plates, name in discrete, is_computed, shading, hints.get(name))
        )
        tested = [t.node for t in terms.walk(*node.terms) if isinstance(t, terms.IsMissing) and t.node != name]
        present = {*terms.nodes_in(*node.terms, into_past=False), *tested}
        links += [Link(numbers[p], numbers[name], p not in present) for p in dict.fromkeys([*node.parents, *tested])]
    used = [plate for plate in graph.plates if any(plate in variable.plates for variable in variables)]
    return Structure(variables, links, {p: upright(p.replace("_", " ") + " ") + symbols.indices[p] for p in used})


def _hints(graph: Graph) -> dict[str, tuple[int, int]]:
    hints: dict[str, tuple[int, int]] = {}
    for name, entry in graph.spec.document.nodes.items():
        if entry.position is None:
            continue
        column, row = entry.position
        place = graph.spec.places.value("nodes", name, "position")
        if row != int(row):
            raise InputError("the row of a position is a whole number; only columns have halves", place, node=name)
        for other, (other_column, other_row) in hints.items():
            if other_row == row and abs(other_column - 2 * column) < 2:
                hint = "nodes in one row stand at least one column apart"
                raise InputError(f"its position overlaps that of {other}", place, node=name, hint=hint)
        hints[name] = (int(2 * column), int(row))
    return hints


def _discrete_nodes(graph: Graph) -> set[str]:
    """Data are not at hand, so an input counts as discrete when the model uses it as a count or a level."""
    counts: list[terms.Term | None] = []
    for node in graph.nodes.values():
        if node.is_discrete:
            counts += [v for draw in node.draws for k, v in draw.arguments.items() if k in ("n", "lower", "upper")]
            counts += [*node.truncation, *(node.censoring.bounds if node.censoring else ())]
    counted = {term.node for term in counts if isinstance(term, terms.NodeValue)}
    discrete: set[str] = set()
    for name, node in graph.nodes.items():
        is_count = node.is_input and (name in counted or all(is_truth(r.expression) for r in node.readings))
        if (
            node.is_discrete
            or node.level_of
            or is_count
            or node.deterministic
            and _is_whole(node.deterministic, discrete)
        ):
            discrete.add(name)
    return discrete


def _is_whole(value: terms.Term, discrete: Collection[str]) -> bool:
    pending, seen = [value], set()
    while pending:
        if (term := pending.pop()) in seen or term.level_of:
            continue
        seen.add(term)
        match term:
            case terms.Constant() if not float(term.value).is_integer():
                return False
            case terms.NodeValue() if term.node not in discrete:
                return False
            case terms.Apply() | terms.Along() if term.function in _ALWAYS_WHOLE:
                pass
            case terms.Apply() | terms.Along() if term.function not in _KEEPS_WHOLE:
                return False
            case terms.LevelNumber():
                return False
            case terms.Choose():
                pending += [term.then, term.otherwise]
            case _:
                pending += terms.parts(term)
    return True
