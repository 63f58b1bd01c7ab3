"""Finds the cells that the data bear on. All others leave the sampler and are drawn forward."""

from collections import ChainMap
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from cogspec.data.dataset import Dataset
from cogspec.errors import InputError, Mistakes
from cogspec.ir import shapes
from cogspec.ir.core import Op, as_truth, const, variable
from cogspec.ir.primitives import Array
from cogspec.model.distributions import vectors
from cogspec.model.graph import Node
from cogspec.passes import densities, impossible, supports
from cogspec.passes.lowering import Lowerer, States
from cogspec.passes.parts import Part, Role, anywhere, joint_cells, parts_of


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the data say of each stochastic node."""

    dataset: Dataset
    known: dict[str, Array]
    """The values of observed nodes, NaN where missing or censored."""
    censored: dict[str, Array]
    placeholders: dict[str, Op]

    def lowerer(self, values: Mapping[str, Op] | None = None, states: Mapping[str, States] | None = None) -> Lowerer:
        """A node that `values` lacks must be one that the results do not depend on."""
        nodes = self.placeholders if values is None else ChainMap(cast(dict[str, Op], values), self._stand_ins)
        return Lowerer(self.dataset, nodes, self.known, states)

    @cached_property
    def _stand_ins(self) -> dict[str, Op]:
        """Possible values, for a term that names a node and then masks it or multiplies it by zero."""
        return {
            name: const(np.where(self.unknown(name), np.clip(0, *whole.range), self.known.get(name, 0)))
            for name, whole in self.placeholders.items()
        }

    def unknown(self, name: str) -> Array:
        return np.isnan(self.known[name]) if name in self.known else np.ones(self.dataset.domain(name).size, bool)


@dataclass(frozen=True, eq=False)
class Pruned:
    evidence: Evidence
    latent: dict[str, Array]
    """For each node with any, the unknown cells that the data bear on."""
    densities: dict[Part, Op]
    """Every factor of the posterior, as a vector in terms of the placeholders."""

    def parts(self, name: str) -> list[Part]:
        """The node's parts that have a latent cell."""
        own = [part for part in self.densities if part.node.name == name]
        return [part for part in own if anywhere(self.latent[name], part.cells).any()]


def gather_evidence(dataset: Dataset) -> Evidence:
    graph = dataset.graph
    known = {node.name: dataset.observed[node.name].values for node in graph.stochastic if node.is_observed}
    placeholders = {node.name: variable(node.name, (dataset.domain(node.name).size,)) for node in graph.stochastic}
    evidence, mistakes = Evidence(dataset, known, {}, placeholders), Mistakes()
    for node in graph.stochastic:
        with mistakes.collect(node.position, node.name):
            lenient = Lowerer(dataset, placeholders, known, forward=True)
            if node.censoring:
                when = as_truth(lenient.lower(node.censoring.when, lenient.frame(node.plates)))
                if not when.is_const:
                    raise InputError("which cells are censored must be known from the data, not depend on a parameter")
                evidence.censored[node.name] = np.broadcast_to(when.value, known[node.name].size)
                known[node.name] = np.where(when.value, np.nan, known[node.name])
            _require_whole_vectors(evidence, node)
            if evidence.unknown(node.name).any():
                # Ranges must also hold when an observed parent is drawn afresh, so nothing counts as known.
                placeholders[node.name] = supports.placeholder(Lowerer(dataset, placeholders, {}, None, True), node)
    mistakes.raise_any()
    return evidence


def _require_whole_vectors(evidence: Evidence, node: Node) -> None:
    family = node.draws[0].family
    if family not in (vectors.MULTINOMIAL, vectors.DIRICHLET, vectors.PERMUTATION):
        return
    unknown = evidence.unknown(node.name)
    needs_total = family is vectors.MULTINOMIAL and any("n" not in draw.names for draw in node.draws)
    for cells in joint_cells(evidence.dataset, node):
        is_partial = anywhere(~unknown, cells)
        if (gaps := unknown[cells] & (is_partial | needs_total)).any():
            element = evidence.dataset.element(node.name, cells[gaps][0])
            if not is_partial[gaps.any(axis=0)][0]:
                raise InputError(f"{element} is not observed, so its total is unknown", hint="give Multinomial its n=")
            hint = "add a row for every category, with 0 where none occurred" if family is vectors.MULTINOMIAL else None
            raise InputError(f"{element} has no value, and a {family.name} is observed whole or not at all", hint=hint)


def prune(evidence: Evidence, keep: Collection[str] = ()) -> Pruned:
    """Every cell of the nodes in `keep` stays. Children go first, since they say which cells they read."""
    dataset, lowerer, mistakes = evidence.dataset, evidence.lowerer(), Mistakes()
    latent: dict[str, Array] = {}
    found: dict[Part, Op] = {}
    for node in reversed(dataset.graph.stochastic):
        unknown = evidence.unknown(node.name)
        nothing = np.zeros_like(unknown)
        keeps_all = node.name in keep or node.name in dataset.graph.recurrent
        needed = unknown & (keeps_all | lowerer.requested.get(node.name, nothing))
        observed, censored = ~unknown, evidence.censored.get(node.name, nothing)
        for cells in joint_cells(dataset, node) if node.joint_plates else ():
            observed[cells] = anywhere(observed, cells)
            needed[cells] = unknown[cells] & anywhere(needed | observed, cells)
        roles: dict[Role, Array] = {
            "observed": observed,
            "censored": censored & ~needed,
            "limited": censored & needed,
            "latent": needed & ~censored & ~observed,
        }
        with mistakes.collect(node.position, node.name):
            for role, mask in roles.items():
                for part in parts_of(lowerer, node, role, mask) if mask.any() else ():
                    found[part] = shapes.broadcast(densities.log_density(lowerer, part), (part.count,))
                    impossible.refuse(dataset, part, found[part])
        if needed.any():
            latent[node.name] = needed
    mistakes.raise_any()
    return Pruned(evidence, dict(reversed(latent.items())), dict(reversed(found.items())))
