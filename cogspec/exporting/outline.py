"""Decides what a script samples, predicts and reports, and puts its statements in order."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from cogspec.data.dataset import Dataset
from cogspec.errors import InputError, blame
from cogspec.exporting.predicted import Prediction
from cogspec.exporting.sampled import SampledModel
from cogspec.exporting.statements import Law, Statement
from cogspec.inference.groups import reported_cells
from cogspec.ir import shapes
from cogspec.ir.core import Op, as_op, variable, variables_of
from cogspec.ir.primitives import Array
from cogspec.model.distributions import continuous
from cogspec.passes.compiler import Compiled, compile_model
from cogspec.passes.parts import value_term
from cogspec.passes.plan import Plan
from cogspec.passes.thresholds import Threshold

MOST_KEPT_CELLS = 5000
"""Of a node that is not sampled. Every draw of it is held in memory."""


@dataclass(frozen=True, eq=False)
class Outline:
    sampled: SampledModel
    model: list[Statement]
    predictions: list[Statement]
    reported: dict[str, Array]
    """The cells of each node that the draws hold."""
    left_out: dict[str, str]
    """The reason for each node that cogspec would report and the script does not."""


def outline(dataset: Dataset, families: Collection[str], chains: int, seed: int) -> Outline:
    sampled = SampledModel(*_compile(dataset, families), families, chains, seed)
    prediction, graph = Prediction(sampled.compiled, families), dataset.graph
    statements = list(sampled.statements())
    if all(each.suffix == "held" for each in statements if each.kind == "sample"):
        law = Law("Normal", {"location": as_op(0.0), "scale": as_op(1.0)})
        remark = "NUTS needs a site, and the model has none. Nothing reads this one."
        statements.append(Statement("sample", "", "idle", variable(".idle", (1,)), law, remark))
    sites = {each.value.attrs[0] for each in statements if each.kind == "sample"}
    reported, left_out, later = {}, {}, list(prediction.statements)
    for name, cells in reported_cells(sampled.compiled.pruned.evidence).items():
        if lost := sorted(prediction.undrawable & {name, *graph.ancestors(name)} if _is_drawn(sampled, name) else ()):
            left_out[name] = f"the library cannot draw {', '.join(lost)}"
            continue
        whole = _value(prediction, name)
        value = shapes.broadcast(prediction.unknowns.get(name, shapes.take(whole, cells)), cells.shape)
        is_early = variables_of(whole).keys() <= sites
        if cells.size > MOST_KEPT_CELLS and not (is_early and graph.nodes[name].dist):
            left_out[name] = f"it has {cells.size:,} cells"
        else:
            reported[name] = cells
        own = [Statement("record" if name in reported else "define", name, "", value)]
        if cells.size < whole.size:
            own.insert(name in prediction.unknowns, Statement("define", name, "whole", whole))
        if not is_early and name in sampled.values:
            statements.append(Statement("define", name, "sampled", sampled.values[name]))
        (statements if is_early else later).extend(own)
    statements, later = _merged(statements), _merged(later)
    ordered = _in_order(list(graph.nodes), statements, set())
    predictions = _in_order(list(graph.nodes), later, sites)
    return Outline(sampled, ordered, predictions, reported, left_out)


def _compile(dataset: Dataset, families: Collection[str]) -> tuple[Compiled, Plan, set[str]]:
    """What the library cannot draw after sampling is sampled with the rest, which gives the same posterior."""
    plan, plain = Plan(), compile_model(dataset)
    undrawable = Prediction(plain, families).undrawable
    if any(isinstance(found, Threshold) and found.nodes[0] in undrawable for found in plain.sums):
        plan = Plan(thresholds=False)
    # A subject without data stays beside the others, so that the node is one line.
    beside = {
        name
        for name, latent in plain.pruned.latent.items()
        if not latent.all()
        and not (node := dataset.graph.nodes[name]).is_observed
        and all(draw.family in (continuous.NORMAL, continuous.UNIFORM) for draw in node.draws)
    }
    unknown = plain.pruned.evidence.unknown
    keep = {name for name in undrawable | beside if unknown(name).sum() <= MOST_KEPT_CELLS}
    try:
        return compile_model(dataset, plan, keep) if keep or plan != Plan() else plain, plan, keep
    except InputError:  # a cell that only predictions reach may lack an input
        return compile_model(dataset, plan), plan, set()


def _is_drawn(sampled: SampledModel, name: str) -> bool:
    """Whether it depends on a cell that the sampler does not hold."""
    pruned, graph = sampled.compiled.pruned, sampled.compiled.dataset.graph
    return any(
        (pruned.evidence.unknown(source) & ~(pruned.latent[source] if source in sampled.values else np.False_)).any()
        for source in graph.node_sources(name)
    )


def _value(prediction: Prediction, name: str) -> Op:
    lowerer = prediction.lowerer
    node = lowerer.graph.nodes[name]
    if node.dist:
        return prediction.values[name]
    with blame(node.position, name):
        value = lowerer.lower(value_term(lowerer.dataset, node), lowerer.frame(node.plates))
    return shapes.broadcast(value, (lowerer.dataset.domain(name).size,))


def _merged(statements: list[Statement]) -> list[Statement]:
    """A site whose draws are a node's reported cells takes the node's name, and needs no record."""
    records = {(each.node, each.value) for each in statements if each.kind == "record"}
    same = records & {(each.node, each.value) for each in statements if each.kind == "sample"}
    return [
        replace(each, suffix="") if each.kind == "sample" and (each.node, each.value) in same else each
        for each in statements
        if not (each.kind == "record" and (each.node, each.value) in same)
    ]


def _in_order(nodes: list[str], statements: list[Statement], defined: set[str]) -> list[Statement]:
    """Node by node, except that a statement waits for the sites that it reads."""
    places = {name: place for place, name in enumerate(["", *nodes])}
    stages = {"sample": 0, "define": 1, "record": 1, "observe": 2, "factor": 2}
    pending = sorted(statements, key=lambda each: (places[each.node], stages[each.kind]))
    needs, defined = {each: variables_of(*each.reads).keys() for each in pending}, set(defined)

    def ready() -> Iterator[Statement]:
        while pending:
            pending.remove(found := next(each for each in pending if needs[each] <= defined))
            defined.update(variables_of(found.value) if found.kind == "sample" else ())
            yield found

    return list(ready())
