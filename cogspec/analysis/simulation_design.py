"""The design of a simulation: its rows, and the columns that it will write."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cogspec.analysis.prediction_table import labels_of
from cogspec.data.dataset import Dataset
from cogspec.data.design import Stack, columns_of, home_of, outcomes, read_design
from cogspec.data.levels import LevelReader, labels_in_data
from cogspec.data.observing import observe
from cogspec.data.selection import table_of
from cogspec.errors import InputError, blame, listing, suggest
from cogspec.model import terms
from cogspec.model.distributions.wiener import WIENER
from cogspec.model.graph import Graph, Node
from cogspec.model.resolve import build_graph
from cogspec.model.responses import RESPONSE_HINT
from cogspec.spec.loader import Spec


@dataclass(frozen=True, eq=False)
class Design:
    dataset: Dataset
    reader: LevelReader
    stacks: list[Stack]
    regenerated: list[Node]


def bind_design(spec: Spec, replacements: Sequence[object], fixed: Collection[str]) -> Design:
    graph, notes = build_graph(spec), list[str]()
    for name in fixed:
        if name not in graph.nodes or not graph.nodes[name].is_observed:
            known = [node.name for node in graph.nodes.values() if node.is_observed]
            raise InputError(f"there is no observed node {name} to keep fixed", hint=suggest(name, known))
    names = [node.name for node in outcomes(graph) if node.name not in fixed]
    if not names:
        hint = "add `observed: true` to the node that stands for the data"
        raise InputError("the model has no node with both dist and observed to simulate", hint=hint)
    _refuse_stale_history(graph, names, fixed)
    for node in map(graph.nodes.__getitem__, names):
        if any(draw.family is WIENER for draw in node.draws):
            message = "its Wiener must generate the response too, and cannot tell which column to write it to"
            raise InputError(message, node.position, node=node.name, hint=RESPONSE_HINT)
    if not replacements and not spec.document.data:
        replacements = _full_crossings(graph, names)
    stacks = read_design(graph, replacements, notes, only_replaced=False)
    homes = {name: home_of(graph, graph.nodes[name], [s.table for s in stacks]) or 0 for name in names}
    for name, home in homes.items():
        stacks[home] = replace(stacks[home], table=stacks[home].table.with_blank(columns_of(graph, graph.nodes[name])))
    tables = [stack.table for stack in stacks]
    graph = build_graph(spec, labels_in_data(graph.plates, tables))
    read_by, observed = {}, {}
    for name, node in graph.nodes.items():
        with blame(node.position, name):
            read_by[name] = tables[homes[name]] if name in homes else table_of(graph, node, tables)
    reader = LevelReader(graph, tables, read_by)
    for node in filter(lambda node: node.is_observed, graph.nodes.values()):
        with blame(node.position, node.name):
            observed[node.name] = observe(reader, node, read_by[node.name])
    return Design(Dataset(graph, reader.layout, observed, notes), reader, stacks, [graph.nodes[n] for n in names])


def _full_crossings(graph: Graph, names: Sequence[str]) -> list[dict[str, object]]:
    """For a spec without data: one row for every cell of its declared plates."""
    empty = Dataset(graph, LevelReader(graph, [], {}).layout, {}, [])
    tables: dict[frozenset[str], dict[str, object]] = {}
    for node in map(graph.nodes.__getitem__, names):
        plates = graph.plates.closure(node.plates) - {reading.plate for reading in node.readings}
        domain = empty.layout.domain(plates)
        placing = {str(graph.plates[p].column): labels_of(empty, p, at) for p, at in domain.coordinates.items()}
        blank = {column: np.full(domain.size, np.nan) for column in columns_of(graph, node) if column not in placing}
        tables.setdefault(plates, dict(placing)).update(blank)
    return list(tables.values())


def _refuse_stale_history(graph: Graph, regenerated: Collection[str], fixed: Collection[str]) -> None:
    """A recorded reward belongs to the recorded choice, and would be nonsense beside a simulated one."""
    for node in graph.nodes.values():
        for look in graph.looks([node.name]):
            read = _read_directly(graph, terms.nodes_in(look.operand))
            redrawn = [other.name for other in read if other.name in regenerated]
            stale = [
                o for o in read if o.is_input and o.name not in fixed and look.over in graph.plates.closure(o.plates)
            ]
            if redrawn and stale:
                name = stale[0].name
                raise InputError(
                    f"the input {name} shares a `previous` with {listing(redrawn)}, which is simulated, "
                    f"and the recorded {name} may have depended on the recorded {redrawn[0]}",
                    look.position,
                    node=node.name,
                    hint=f"give {name} a dist, so that it is simulated too; or, if the design set it in advance, "
                    f'say so with --fixed {name} (in Python, fixed=["{name}"])',
                )


def _read_directly(graph: Graph, names: Sequence[str]) -> list[Node]:
    """These nodes, and what the deterministic ones among them are computed from."""
    found = dict.fromkeys(names)
    pending = list(names)
    while pending:
        node = graph.nodes[pending.pop()]
        unseen = [parent for parent in node.parents if parent not in found] if node.deterministic else []
        found |= dict.fromkeys(unseen)
        pending += unseen
    return [graph.nodes[name] for name in found]
