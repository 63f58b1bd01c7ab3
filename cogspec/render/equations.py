"""A model's equations as LaTeX."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from cogspec.model import terms
from cogspec.model.distributions.family import Signature, Slot
from cogspec.model.expressions import Scope
from cogspec.model.graph import Graph, Node
from cogspec.model.plates import Plates
from cogspec.render.equations_expressions import WHOLE_AXIS, Writer, cases, fence
from cogspec.render.equations_symbols import Symbols, name_symbol, upright
from cogspec.spec import syntax
from cogspec.spec.labels import canonical_label
from cogspec.spec.parser import parse
from cogspec.spec.schema import Bounds
from cogspec.spec.syntax import Syntax


class _Row(NamedTuple):
    left: str
    right: str


def equations_latex(graph: Graph) -> str:
    """An amsmath `aligned` block, parents first, to be placed in math mode. Inputs have no equation."""
    symbols = Symbols(graph)
    rows = [row for node in graph.nodes.values() if not node.is_input for row in _node_rows(symbols, node)]
    used = {draw.family.name for node in graph.nodes.values() for draw in node.draws}
    rows += [row for name in graph.spec.document.distributions if name in used for row in _density_rows(symbols, name)]
    return "\\begin{aligned}\n" + " \\\\\n".join(f"{left} &{right}" for left, right in rows) + "\n\\end{aligned}"


def symbol_latex(graph: Graph, node_name: str, indexed: bool = True) -> str:
    """The node's symbol for math mode, with its plates' subscripts or without them."""
    symbols = Symbols(graph)
    return symbols.node(node_name) if indexed else symbols.nodes[node_name].indexed()


def _writer(symbols: Symbols, node: Node) -> Writer:
    graph = symbols.graph

    def value(name: str, position: object) -> terms.Term:
        return terms.NodeValue(graph.plates.closure(graph.nodes[name].plates), graph.nodes[name].level_of, name, None)

    own = graph.plates.closure(node.plates)
    whole = set(graph.plates) - own | (set() if node.ordered else set(node.joint_plates))
    indices = {plate: WHOLE_AXIS if plate in whole else index for plate, index in symbols.indices.items()}
    return Writer(
        symbols, Scope(graph.plates, graph.nodes, value, own_plates=own), indices, frozenset(indices.values())
    )


def _node_rows(symbols: Symbols, node: Node) -> Iterator[_Row]:
    entry, writer = symbols.graph.spec.document.nodes[node.name], _writer(symbols, node)
    left = symbols.node(node.name, writer.indices)
    if entry.deterministic is not None:
        yield _Row(left, r"\leftarrow " + _by_label(writer, node.deterministic, entry.deterministic, writer.latex))
    elif entry.dist is not None:
        limits = (
            r"\;\mathrm{T}" + _interval(writer, entry.truncated) if entry.truncated and any(node.truncation) else ""
        )

        def distribution(tree: Syntax) -> str:
            return writer.branches(_choice_outermost(tree), lambda call: _draw(writer, node, call) + limits)

        yield _Row(left, r"\sim " + _by_label(writer, node.dist, entry.dist, distribution))
    if censored := entry.censored:
        interval = _interval(writer, Bounds(lower=censored.at_least, upper=censored.at_most))
        yield _remark(rf"\text{{censored to }} {interval} \text{{ if }} {writer.condition(parse(censored.when))}")
    if node.ordered:
        following = writer.at({node.ordered: writer.indices[node.ordered] + "+1"})
        yield _remark(rf"\text{{ordered so that }} {left} < {symbols.node(node.name, following.indices)}")
    for remark in dict.fromkeys(writer.remarks):
        yield _remark(r"\text{where } " + remark)


def _remark(latex: str) -> _Row:
    return _Row("", r"\quad\; " + latex)


def _by_label(
    writer: Writer, term: terms.Term | None, given: str | dict[str, str], write: Callable[[Syntax], str]
) -> str:
    if isinstance(given, str):
        return write(parse(given))
    assert isinstance(term, terms.Choose) and isinstance(term.otherwise, terms.Unlisted)
    index = writer.indices[term.otherwise.plate]
    return cases([(write(parse(text)), f"{index} = {upright(canonical_label(k))}") for k, text in given.items()])


def _choice_outermost(tree: Syntax) -> Syntax:
    """One conditional argument reads better as cases of whole distributions."""
    if not isinstance(tree, syntax.Call):
        return tree
    choices = [argument.value for argument in tree.arguments if isinstance(argument.value, syntax.Conditional)]
    if len(choices) != 1:
        return tree

    def taking(branch: Syntax) -> Syntax:
        arguments = tuple(replace(a, value=branch) if a.value is choices[0] else a for a in tree.arguments)
        return _choice_outermost(replace(tree, arguments=arguments))

    return replace(choices[0], then=taking(choices[0].then), otherwise=taking(choices[0].otherwise))


def _draw(writer: Writer, node: Node, tree: Syntax) -> str:
    assert isinstance(tree, syntax.Call)
    families = {draw.family.name: draw.family for draw in node.draws}
    family = families.get(tree.function) or families["Normal"]  # Gaussian is the only alias.
    shown = []
    for slot, name, value in _arguments(family, tree):
        # The name stays where tools disagree on the argument; a lone letter such as n or p would say nothing.
        is_plain = name == slot.positional or len(name) == 1
        if name != "over":
            shown.append(writer.latex(value) if is_plain else f"{upright(name)}{{=}}{writer.latex(value)}")
    if not shown and node.draws[0].over:
        shown = [upright(f"uniform over {node.draws[0].over[0]}")]
    return upright(tree.function) + fence(r",\, ".join(shown))


def _arguments(family: Signature, tree: syntax.Call) -> Iterator[tuple[Slot, str, Syntax]]:
    """The arguments in the order of the signature."""
    named = {argument.name: argument.value for argument in tree.arguments if argument.name}
    unnamed = [argument.value for argument in tree.arguments if not argument.name]
    for slot in family.slots:
        if name := next((name for name in slot.names if name in named), None):
            yield slot, name, named[name]
        elif slot.positional and unnamed:
            yield slot, slot.positional, unnamed.pop(0)


def _interval(writer: Writer, bounds: Bounds) -> str:
    lower = r"-\infty" if bounds.lower is None else writer.latex(parse(bounds.lower))
    upper = r"\infty" if bounds.upper is None else writer.latex(parse(bounds.upper))
    return fence(f"{lower}, {upper}", "(" if bounds.lower is None else "[", ")" if bounds.upper is None else "]")


def _density_rows(symbols: Symbols, name: str) -> Iterator[_Row]:
    entry = symbols.graph.spec.document.distributions[name]
    writer = _writer(symbols, Node(name, None, ()))
    writer = replace(writer, scope=replace(writer.scope, plates=Plates(), node_names=()))
    parameters = ", ".join(name_symbol(parameter).indexed() for parameter in entry.parameters)
    given = rf" \mid {parameters}" if parameters else ""
    yield _Row(rf"\log {upright(name)}(x{given})", "= " + writer.latex(parse(entry.logpdf)))
    kind = "for whole numbers " if entry.support.discrete else "for "
    yield _remark(rf"{upright(kind)} x \in {_interval(writer, entry.support)}")
