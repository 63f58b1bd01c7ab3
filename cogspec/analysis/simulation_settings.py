"""The true values that a user sets for a simulation, named as the summary names them."""

import math
from collections.abc import Mapping

import numpy as np

from cogspec.data.dataset import Dataset
from cogspec.errors import InputError, listing, suggest
from cogspec.ir import shapes
from cogspec.ir.evaluate import evaluate
from cogspec.ir.primitives import Array
from cogspec.model.graph import Node
from cogspec.passes import densities
from cogspec.passes.lowering import Lowerer
from cogspec.passes.parts import anywhere, joint_cells, parts_of
from cogspec.passes.prune import Evidence
from cogspec.spec.labels import canonical_label, label_number

type Setting = float | str
"""A number, or the label of a level."""


def settings_as_cells(dataset: Dataset, settings: Mapping[str, Setting]) -> dict[str, Array]:
    """Each node's cells, NaN where not set. `node[label]` wins over `node`, whichever comes first."""
    found: dict[str, Array] = {}
    for key in sorted(settings, key=lambda key: "[" in key):
        name, bracket, labels = key.strip().partition("[")
        node = _settable(dataset, name.strip())
        values = found.setdefault(node.name, np.full(dataset.domain(node.name).size, np.nan))
        cells = np.array([_position(dataset, node, labels)]) if bracket else np.arange(values.size)
        values[cells] = _value(dataset, node, cells, settings[key])
    for name, values in found.items():
        for cells in joint_cells(dataset, node := dataset.graph.nodes[name]):
            if (gaps := np.isnan(values[cells]) & anywhere(~np.isnan(values), cells)).any():
                message = f"{name} is drawn jointly along {node.joint_plates[0]}"
                raise InputError(f"{message}, so {dataset.element(name, cells[gaps][0])} must be set too")
    return found


def _settable(dataset: Dataset, name: str) -> Node:
    graph = dataset.graph
    latent = [node.name for node in graph.stochastic if not node.is_observed]
    if name not in graph.nodes:
        hint = suggest(name, latent) or f"the model's parameters are {listing(latent, 20)}"
        raise InputError(f"there is no node {name} to set", hint=hint)
    if graph.nodes[name].deterministic:
        sources = [source for source in latent if source in graph.node_sources(name)]
        hint = f"set what it is computed from: {listing(sources)}" if sources else "it follows from the design"
        raise InputError(f"{name} is deterministic, so it cannot be set", hint=hint)
    if name not in latent:
        raise InputError(f"{name} is read from the data, so it cannot be set", hint="give another design with --data")
    return graph.nodes[name]


def _position(dataset: Dataset, node: Node, written: str) -> int:
    domain, inside = dataset.domain(node.name), written.removesuffix("]")
    known = {domain.label(position): position for position in range(domain.size)} if node.plates else {}
    for label in (inside, ",".join(canonical_label(part.strip().strip("\"'")) for part in inside.split(","))):
        if label in known and written.endswith("]"):
            return known[label]
    hint = f"its cells are {listing(f'{node.name}[{label}]' for label in known)}" if known else "it has no plates"
    raise InputError(f"there is no cell {node.name}[{written} to set", hint=hint)


def _value(dataset: Dataset, node: Node, cells: Array, setting: Setting) -> Array | float:
    text = canonical_label(str(int(setting) if isinstance(setting, bool) else setting))
    if plate := node.level_of:
        levels = dataset.layout.levels[plate]
        at = {name: own[cells] for name, own in dataset.domain(node.name).coordinates.items()}
        if ((found := dataset.layout.level_with_code(plate, np.array(levels.code_of(text)), at)) < 0).any():
            labels = listing(levels.labels or range(1, levels.label_count + 1))
            raise InputError(f"{node.name} takes a level of {plate}, not '{text}'", hint=f"its labels are {labels}")
        return found
    if not math.isfinite(number := label_number(text)) or (node.is_discrete and not number.is_integer()):
        raise InputError(f"{node.name} takes a {'whole ' * node.is_discrete}number, not '{text}'")
    return number


def unlikely_settings(evidence: Evidence, settings: Mapping[str, Array], truth: Mapping[str, Array]) -> list[str]:
    """Such values may be meant, but no fit could recover them."""
    lowerer, notes = Lowerer(evidence.dataset, evidence.placeholders, {}, forward=True), []
    inputs = {name: values[:, None] for name, values in truth.items()}
    for name, values in settings.items():
        for part in parts_of(lowerer, evidence.dataset.graph.nodes[name], "latent", ~np.isnan(values)):
            density = evaluate(shapes.broadcast(densities.log_density(lowerer, part), (part.count,)), inputs, 1)
            if (outside := density[:, 0] == -np.inf).any():
                element = evidence.dataset.element(name, part.first_cells[np.argmax(outside)])
                notes.append(f"the value set for {element} has zero density under its prior")
    return notes
