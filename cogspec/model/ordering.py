"""The order in which nodes are resolved and computed, and the rings that allow none."""

import graphlib
from collections.abc import Mapping
from contextlib import suppress

from cogspec.errors import InputError
from cogspec.model import terms
from cogspec.model.graph import Graph, Node
from cogspec.spec import syntax
from cogspec.spec.parser import parse
from cogspec.spec.schema import NodeSpec

MOST_CHAINED = 40
MOST_DEPTH = 150
"""Of an expression with the deterministic nodes that it uses written out. Lowering recurses that deep."""


def computed_first(entries: Mapping[str, NodeSpec]) -> list[str]:
    """Deterministic nodes before the nodes that use them, which need to know whether their values are levels."""
    computed = {name: _names_in(entry.deterministic) for name, entry in entries.items() if entry.deterministic}
    sorter = graphlib.TopologicalSorter({name: [n for n in used if n in computed] for name, used in computed.items()})
    # A ring is reported later, when it is known whether it passes through `previous`.
    with suppress(graphlib.CycleError):
        sorter.prepare()
    order: list[str] = []
    while ready := sorter.get_ready():
        order += ready
        sorter.done(*ready)
    return list(dict.fromkeys([*order, *computed, *entries]))


def _names_in(cases: str | dict[str, str]) -> list[str]:
    names = []
    for text in cases.values() if isinstance(cases, dict) else [cases]:
        with suppress(InputError):
            names += [part.name for part in syntax.walk(parse(text)) if isinstance(part, syntax.Name)]
    return names


def in_order(graph: Graph) -> dict[str, Node]:
    """Parents first, and otherwise as written. Parents that the graph lacks, for a mistake in them, are passed over."""
    nodes = graph.nodes
    present = {name: terms.nodes_in(*node.terms, into_past=False) for name, node in nodes.items()}
    computed = {name: node.parents for name, node in nodes.items() if node.deterministic}
    if ring := _ring(present):
        hint = "only previous(...) may close a ring"
        message = f"these nodes depend on each other in a ring: {' -> '.join(ring)}"
        if len(ring) == 2:
            message, hint = f"{ring[0]} is defined by itself", "write only the right side, without the name and <-"
        raise InputError(message, nodes[ring[0]].position, hint=hint)
    if ring := _ring(computed):
        message = f"a deterministic node that depends on its own past is not supported: {' -> '.join(ring)}"
        raise InputError(message, nodes[ring[0]].position)
    _refuse_long_chain(nodes, computed)
    if any(parent not in nodes for node in nodes.values() for parent in node.parents):
        return nodes
    waits_for = {name: set(node.parents) for name, node in nodes.items()}
    ancestors = {name: graph.ancestors(name) for name in graph.recurrent}
    for name in ancestors:
        waits_for[name] -= {parent for parent in ancestors if name in ancestors[parent]} - set(present[name])
    _refuse_deep_expressions(nodes, computed)
    ordered: dict[str, Node] = {}
    while len(ordered) < len(nodes):
        name = next(name for name in nodes if name not in ordered and waits_for[name] <= ordered.keys())
        ordered[name] = nodes[name]
    return ordered


def _ring(parents: Mapping[str, list[str]]) -> list[str]:
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError as error:
        return list(error.args[1])
    return []


def _refuse_long_chain(nodes: Mapping[str, Node], computed: Mapping[str, list[str]]) -> None:
    lengths: dict[str, int] = {}
    for name in graphlib.TopologicalSorter(computed).static_order():
        lengths[name] = 1 + max((lengths[parent] for parent in computed[name]), default=0) if name in computed else 0
        if lengths[name] > MOST_CHAINED:
            message = f"more than {MOST_CHAINED} deterministic nodes are each computed from the one before"
            raise InputError(message, nodes[name].position)


def _refuse_deep_expressions(nodes: Mapping[str, Node], computed: Mapping[str, list[str]]) -> None:
    depths: dict[terms.Term | str, int] = {}

    def depth(term: terms.Term) -> int:
        if term not in depths:
            named = depths[term.node] if isinstance(term, terms.NodeValue) and term.node in computed else 0
            depths[term] = 1 + max([named, *[depth(part) for part in terms.parts(term)]])
        return depths[term]

    for name in dict.fromkeys(
        [*(n for n in graphlib.TopologicalSorter(computed).static_order() if n in computed), *nodes]
    ):
        depths[name] = max(map(depth, nodes[name].terms), default=0)
        if depths[name] > MOST_DEPTH:
            message = f"with the deterministic nodes that it uses written out, it is over {MOST_DEPTH} operations deep"
            raise InputError(
                message, nodes[name].position, node=name, hint="put repeated terms on a plate, and sum over it"
            )
