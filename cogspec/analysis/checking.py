"""What `check` finds: the sizes of a model, the route that each node takes, and advice."""

from dataclasses import dataclass

from cogspec.analysis.advice import advise
from cogspec.analysis.evidence import verify_hypotheses
from cogspec.analysis.normalisation import verify_distributions
from cogspec.data.dataset import Dataset
from cogspec.errors import Problem
from cogspec.inference.groups import GroupMaker
from cogspec.model.graph import Node
from cogspec.passes.compiler import Compiled, compile_model
from cogspec.passes.enumeration import Enumeration


@dataclass(frozen=True)
class Checked:
    title: str
    plates: dict[str, int]
    routes: dict[str, str]
    """For each stochastic node, what the compiler does with it."""
    notes: list[str]
    advice: list[Problem]


def check_dataset(dataset: Dataset) -> Checked:
    compiled = compile_model(dataset)
    prior = GroupMaker(compiled).prior
    verify_distributions(compiled, prior)
    verify_hypotheses(compiled)
    terms, left = compiled.collapsed
    return Checked(
        dataset.graph.spec.title,
        {name: len(dataset.layout.levels[name]) for name in dataset.graph.plates},
        {node.name: _route(compiled, node) for node in dataset.graph.stochastic},
        [*dataset.notes, *([f"{terms:,} terms of the density collapse to {left:,} distinct ones"] if terms else [])],
        advise(compiled, prior),
    )


def _route(compiled: Compiled, node: Node) -> str:
    evidence, name = compiled.pruned.evidence, node.name
    unknown = evidence.unknown(name)
    latent = int(compiled.pruned.latent[name].sum()) if name in compiled.pruned.latent else 0
    counts = {
        "observed": int((~unknown).sum()),
        "censored": int(evidence.censored[name].sum()) if name in evidence.censored else 0,
        _method(compiled, name): latent,
        "drawn forward": int(unknown.sum()) - latent,
    }
    return "; ".join(f"{count:,} {route}" if node.plates else route for route, count in counts.items() if count)


def _method(compiled: Compiled, name: str) -> str:
    for found in compiled.sums:
        if name in found.nodes:
            if not isinstance(found, Enumeration):
                return "summed out over the intervals between data"
            return "summed out" + " by the forward algorithm" * bool(found.layers[found.nodes.index(name)].chains)
    is_held = any(site.startswith(f"{name}.") for site in compiled.program.held)
    words = ["sampled by Metropolis" if is_held else "sampled by NUTS"]
    words += ["centred to suit the data"] * any(each.site.startswith(f"{name}.") for each in compiled.centrings)
    return ", ".join(words + ["within bounds that the data imply"] * (name in compiled.tightened))
