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
    order: list[str] = []
    computed = {name: entry.deterministic for name, entry in entries.items() if entry.deterministic}
    for into_past in (True, False):
        used = {name: [n for n in _names_in(cases, into_past) if n in computed] for name, cases in computed.items()}
        sorter = graphlib.TopologicalSorter(used)
        # A ring that does not pass through `previous` is reported later.
        with suppress(graphlib.CycleError):
            sorter.prepare()
        while ready := sorter.get_ready():
            order += ready
            sorter.done(*ready)
    return list(dict.fromkeys([*order, *computed, *entries]))


def _names_in(cases: str | dict[str, str], into_past: bool) -> list[str]:
    names, pending = [], []
    for text in cases.values() if isinstance(cases, dict) else [cases]:
        with suppress(InputError):
            pending.append(parse(text))
    while pending:
        tree = pending.pop(0)
        if isinstance(tree, syntax.Name):
            names.append(tree.name)
        elif isinstance(tree, syntax.Call) and tree.function == "previous" and not into_past:
            pending += [argument.value for argument in tree.arguments if argument.name]
        else:
            pending += syntax.children(tree)
    return names


def in_order(graph: Graph) -> dict[str, Node]:
    """Parents first, and otherwise as written. Parents that the graph lacks, for a mistake in them, are passed over."""
    nodes = graph.nodes
    present = {name: terms.nodes_in(*node.terms, into_past=False) for name, node in nodes.items()}
    if ring := _ring(present):
        hint = "only previous(...) may close a ring"
        message = f"these nodes depend on each other in a ring: {' -> '.join(ring)}"
        if len(ring) == 2:
            message = f"{ring[0]} is defined by itself"
            hint = "write only the right side, without the name and <-; for its value a trial ago, use previous(...)"
        raise InputError(message, nodes[ring[0]].position, hint=hint)
    if any(parent not in nodes for node in nodes.values() for parent in node.parents):
        return nodes
    # A ring is drawn whole, so its members come after all its parents and before all its children.
    rings = graph.recurrent
    waits_for = {name: {n for p in node.parents for n in rings.get(p, [p])} for name, node in nodes.items()}
    for name, members in rings.items():
        reached = {n for member in members for p in nodes[member].parents for n in rings.get(p, [p])}
        waits_for[name] = reached.difference(members).union(present[name])
    _refuse_long_chain(nodes, {name: waits_for[name] for name in nodes if nodes[name].deterministic})
    _refuse_deep_expressions(graph)
    _refuse_unstated_levels(nodes)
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


def _refuse_long_chain(nodes: Mapping[str, Node], computed: Mapping[str, set[str]]) -> None:
    lengths: dict[str, int] = {}
    for name in graphlib.TopologicalSorter(computed).static_order():
        lengths[name] = 1 + max((lengths[parent] for parent in computed[name]), default=0) if name in computed else 0
        if lengths[name] > MOST_CHAINED:
            message = f"more than {MOST_CHAINED} deterministic nodes are each computed from the one before"
            raise InputError(message, nodes[name].position)


def _refuse_deep_expressions(graph: Graph) -> None:
    depths: dict[object, int] = {}

    def depth(term: terms.Term, cycle: tuple[terms.Previous, ...], above: int) -> int:
        if above > MOST_DEPTH:
            return 1
        if (term, cycle) not in depths:
            parts = [(part, cycle) for part in terms.parts(term)]
            if isinstance(term, terms.NodeValue) and (definition := graph.nodes[term.node].deterministic):
                parts = [(definition, cycle)]
            elif isinstance(term, terms.Previous) and (own := graph.cycles.get(term)):
                parts = [(term.initial, cycle), *((look.operand, own) for look in own if own != cycle)]
            depths[term, cycle] = 1 + max([0, *[depth(part, within, above + 1) for part, within in parts]])
        return depths[term, cycle]

    for name in sorted(graph.nodes, key=lambda name: not graph.nodes[name].deterministic):
        if max((depth(term, (), 1) for term in graph.nodes[name].terms), default=0) > MOST_DEPTH:
            message = f"with the deterministic nodes that it uses written out, it is over {MOST_DEPTH} operations deep"
            hint = "put repeated terms on a plate, and sum over it"
            raise InputError(message, graph.nodes[name].position, node=name, hint=hint)


def _refuse_unstated_levels(nodes: Mapping[str, Node]) -> None:
    """In a cycle a node is used before it is resolved, and is then taken for a number."""
    for term in terms.walk(*(term for node in nodes.values() for term in node.terms)):
        if isinstance(term, terms.NodeValue) and (plate := nodes[term.node].level_of) and not term.level_of:
            message = f"its values are levels of {plate}, which it must state because it is part of a cycle"
            raise InputError(message, nodes[term.node].position, node=term.node, hint=f"add levels: {plate}")
