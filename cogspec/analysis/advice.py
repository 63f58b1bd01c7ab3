"""What is legal in a model but probably not meant, found by drawing from its prior."""

from collections.abc import Iterator

import numpy as np

from cogspec.errors import Problem
from cogspec.inference.completer import Cells, Completer
from cogspec.ir.primitives import Array
from cogspec.model import terms
from cogspec.model.graph import Graph, Node
from cogspec.passes.compiler import Compiled

_DRAWS = 400
_NUMBERS = 400_000
_FEWEST_DRAWS = 4
_TIME_FAMILIES = ("Wiener", "ShiftedWald", "ExGaussian", "LogNormal", "Weibull", "Gamma", "Exponential", "Normal")


def prior_draws(compiled: Compiled, prior: Completer, most: int) -> dict[str, Cells]:
    wanted = {node.name: np.arange(prior.size(node.name)) for node in compiled.dataset.graph.stochastic}
    count = int(np.clip(_NUMBERS // max(1, sum(cells.size for cells in wanted.values())), _FEWEST_DRAWS, most))
    return prior.complete({}, count, wanted, np.random.default_rng(0))


def advise(compiled: Compiled, prior: Completer) -> list[Problem]:
    graph, known = compiled.dataset.graph, compiled.pruned.evidence.known
    draws = {name: cells.values for name, cells in prior_draws(compiled, prior, _DRAWS).items()}
    found = list(_unused(graph))
    for node in graph.stochastic:
        found += _invalid_mass(compiled, node, draws)
        if node.name in known and any(draw.family.name in _TIME_FAMILIES for draw in node.draws):
            found += _wrong_units(node, known[node.name], draws[node.name])
    return found


def _unused(graph: Graph) -> Iterator[Problem]:
    tested = [side for each in graph.hypotheses.values() for side in (each.null, each.alternative) if side]
    used = {*terms.nodes_in(*tested), *(parent for node in graph.nodes.values() for parent in node.parents)}
    observed = [node.name for node in graph.stochastic if node.is_observed]
    informed = set(observed).union(*map(graph.ancestors, observed))
    for name, node in graph.nodes.items():
        if node.is_input and name not in used:
            yield Problem("it is read from the data, but nothing uses it", node.position, name)
        elif node.dist and observed and not informed & {name, *graph.ancestors(name)}:
            message = "no observed node depends on it, so its posterior is just its prior"
            yield Problem(message, node.position, name, "if it should affect the data, an expression lacks it")


def _invalid_mass(compiled: Compiled, node: Node, draws: dict[str, Array]) -> Iterator[Problem]:
    """Only where the node's parents have values, so that the cause is named once."""
    needed = np.zeros(len(draws[node.name]), dtype=bool)
    for part in (part for part in compiled.pruned.densities if part.node is node):
        needed[part.cells] = True
    invalid = np.isnan(draws[node.name][needed if needed.any() else ~needed]).any(axis=0)
    for parent in compiled.dataset.graph.sources(*node.terms) - {node.name}:
        # A vague gamma prior underflows to 0, which is the float's fault and not the model's.
        has_value = (np.abs(draws[parent]) > 1e-300) | compiled.dataset.graph.nodes[parent].is_discrete
        invalid &= (np.isfinite(draws[parent]) & has_value).all(axis=0)
    if invalid.mean() >= 0.01:
        yield Problem(
            f"about {invalid.mean():.0%} of the prior gives it invalid arguments",
            node.position,
            node.name,
            "those values get zero density, which changes the prior from the one written; bound the parents' priors",
        )


def _wrong_units(node: Node, values: Array, predicted: Array) -> Iterator[Problem]:
    values, predicted = values[np.isfinite(values)], predicted[np.isfinite(predicted)]
    if not (values.size and predicted.size and values.min() > 0):
        return
    if 100 <= (typical := np.median(values)) <= 20_000 and np.quantile(np.abs(predicted), 0.75) < typical / 30:
        yield Problem(
            f"its values, around {typical:.0f}, look like milliseconds, but the priors expect about "
            f"{np.median(np.abs(predicted)):.2g}, as in seconds",
            node.position,
            node.name,
            "divide the column by 1000 under observed:, or rescale the priors",
        )
