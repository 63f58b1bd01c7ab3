"""Records simulated values as the experiment would have: censored where they fall in the node's range."""

from collections.abc import Mapping

import numpy as np

from cogspec.errors import InputError
from cogspec.ir import shapes
from cogspec.ir.evaluate import evaluate
from cogspec.ir.primitives import Array
from cogspec.model import terms
from cogspec.model.graph import Node
from cogspec.passes.lowering import Lowerer
from cogspec.passes.prune import Evidence


def censor(evidence: Evidence, node: Node, truth: Mapping[str, Array], values: Array) -> dict[str, Array]:
    """The values to record for the node, and for the input that flags its censored cells if it has one."""
    assert node.censoring
    graph, when = evidence.dataset.graph, node.censoring.when
    lowerer = Lowerer(evidence.dataset, evidence.placeholders, {}, forward=True)

    def bound(term: terms.Term | None, otherwise: float) -> Array | float:
        if term is None:
            return otherwise
        op = shapes.broadcast(lowerer.lower(term, lowerer.frame(node.plates)), values.shape)
        return evaluate(op, {name: own[:, None] for name, own in truth.items()}, 1)[:, 0]

    least, most = node.censoring.bounds
    is_censored = (values >= bound(least, -np.inf)) & (values <= bound(most, np.inf))
    if isinstance(when, terms.IsMissing) and when.node == node.name:
        return {node.name: np.where(is_censored, np.nan, values)}
    if node.name in terms.nodes_in(when):
        return {}
    flag, is_on = _flag_in(when)
    if flag and graph.nodes[flag].is_input and graph.nodes[flag].plates == node.plates:
        flags = np.where(np.isnan(values), np.nan, is_censored == is_on)
        return {node.name: np.where(is_censored, np.nan, values), flag: flags}
    raise InputError(
        "its censoring cannot be simulated, because `when` does not follow from the value",
        node.position,
        node=node.name,
        hint=f"write `when` as missing({node.name}), as a comparison of {node.name}, or as an input that is 0 or 1",
    )


def _flag_in(when: terms.Term) -> tuple[str | None, bool]:
    """The node in `flag`, `not flag` or `flag == 1`, and whether 1 means censored."""
    match when:
        case terms.NodeValue(node=name):
            return name, True
        case terms.Apply(function="not", operands=(terms.NodeValue(node=name),)):
            return name, False
        case terms.Apply(function="==", operands=(terms.NodeValue(node=name), terms.Constant(value=0 | 1 as value))):
            return name, bool(value)
    return None, True
