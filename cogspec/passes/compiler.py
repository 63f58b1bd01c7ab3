"""Runs the passes in order."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from cogspec.data.dataset import Dataset
from cogspec.errors import blame
from cogspec.ir import shapes
from cogspec.ir.core import Op, as_op, const, variables_of
from cogspec.ir.functions import logsumexp_first, where
from cogspec.passes import densities, sum_out, thresholds, walks
from cogspec.passes.centring import Centring
from cogspec.passes.collapse import Summer
from cogspec.passes.enumeration import Enumeration
from cogspec.passes.expand import Expander, only_through_jumps
from cogspec.passes.hoist import hoist
from cogspec.passes.parts import Part
from cogspec.passes.plan import Plan
from cogspec.passes.program import Program
from cogspec.passes.prune import Pruned, gather_evidence, prune
from cogspec.passes.thresholds import Threshold
from cogspec.passes.tighten import implied_bounds

DEFAULT_PLAN = Plan()


@dataclass(frozen=True, eq=False)
class Factor:
    """Terms of the log density, before they are collapsed and added."""

    node: str
    terms: Op
    part: Part | None
    """None if a node has been summed out of them."""


@dataclass(frozen=True, eq=False)
class Compiled:
    pruned: Pruned
    program: Program
    factors: list[Factor]
    terms: list[Op]
    """The factors' terms and the Jacobians', whose elements add up to the log density."""
    log_jacobian: Op
    sums: list[Enumeration | Threshold]
    walks: list[walks.Walk]
    centrings: list[Centring]
    tightened: set[str]
    collapsed: tuple[int, int]
    """How many terms were merged, and into how many."""

    @property
    def dataset(self) -> Dataset:
        return self.pruned.evidence.dataset

    @property
    def program_to_show(self) -> Program:
        """The program with NaN at the pruned cells, which otherwise repeat another cell's value."""
        values = {
            name: where(const(self.pruned.latent[name] | ~self.pruned.evidence.unknown(name)), value, np.nan)
            for name, value in self.program.values.items()
        }
        return replace(self.program, values=values)


def compile_model(
    dataset: Dataset,
    plan: Plan = DEFAULT_PLAN,
    keep: Collection[str] = (),
    make_expander: Callable[..., Expander] = Expander,
) -> Compiled:
    """The nodes in `keep` are not pruned."""
    pruned = prune(gather_evidence(dataset), keep if plan.prune else dataset.graph.nodes)
    sums, plain = _sum_what_can_be(pruned, plan)
    summed = {name for found in sums for name in found.nodes}
    remaining = [name for name in pruned.latent if name not in summed]
    discrete = [name for name in remaining if dataset.graph.nodes[name].is_discrete]
    jumping = [name for name in remaining if only_through_jumps(_children(pruned, name), name)]
    continuous = [name for name in remaining if name not in discrete]

    evidence, summer = pruned.evidence, Summer(plan.collapse)
    transformed = dict(evidence.placeholders)
    expander = make_expander(evidence.lowerer(transformed), evidence.placeholders, plan.reparameterise)
    bounds = implied_bounds(pruned, continuous) if plan.tighten else {}
    slopes: list[tuple[str, Op]] = []
    held: list[walks.HeldSite] = []
    values: dict[str, Op] = {}
    for name in remaining:
        pieces, cells = [], []
        for index, part in enumerate(pruned.parts(name)):
            if name in discrete:
                held.append(walks.hold_discrete(evidence.lowerer(), part, f"{name}.held{index or ''}"))
                piece, own = held[-1].site, part.cells.ravel()
            else:
                with blame(part.node.position, name):
                    piece, own, slope = expander.expand(part, pruned.latent[name], bounds.get(name, []))
                slopes.append((name, slope))
            pieces.append(piece)
            cells.append(own)
        size = pruned.latent[name].size
        values[name] = sum_out.assemble(shapes.concat(pieces), np.concatenate(cells), evidence.known.get(name), size)
        if name not in discrete:
            transformed[name] = values[name]
            held += map(walks.hold_real, expander.sites.get(name, ()) if name in jumping else ())

    lowerer = evidence.lowerer(values)
    factors = [
        Factor(part.node.name, shapes.broadcast(densities.log_density(lowerer, part), (part.count,)), part)
        for part in plain
    ]
    factors += [Factor(found.nodes[-1], logsumexp_first(found.tables(values, summer)[-1]), None) for found in sums]
    terms = [*slopes, *((factor.node, factor.terms) for factor in factors)]
    totals: dict[str, Op] = {}
    for name, term in terms:
        totals[name] = totals.get(name, as_op(0.0)) + summer.total(term)
    if plan.collapse:
        totals = dict(zip(totals, hoist(list(totals.values())), strict=True))
    free = [site for name, sites in expander.sites.items() if name not in jumping for site in sites]
    program = Program(
        free={site.attrs[0]: site.size for site in free},
        held={each.site.attrs[0]: each.site.size for each in held},
        tuning={name: np.zeros(each.value.size) for each in expander.centrings for name in each.names},
        factors=totals,
        log_density=reduce(Op.__add__, totals.values(), as_op(0.0)),
        values=values,
    )
    collapsed = summer.terms, summer.computed
    unnamed = [term for _, term in terms]
    updates = [walks.walk_of(each, unnamed, summer) for each in held]
    log_jacobian = reduce(Op.__add__, (shapes.total(slope) for _, slope in slopes), as_op(0.0))
    return Compiled(
        pruned,
        program,
        factors,
        unnamed,
        log_jacobian,
        sums,
        updates,
        expander.centrings,
        expander.tightened,
        collapsed,
    )


def _children(pruned: Pruned, name: str) -> list[Op]:
    return [op for part, op in pruned.densities.items() if part.node.name != name and name in variables_of(op)]


def _sum_what_can_be(pruned: Pruned, plan: Plan) -> tuple[list[Enumeration | Threshold], list[Part]]:
    """The sums, and the parts that none of them covers."""
    nodes = pruned.evidence.dataset.graph.nodes
    names = [n for n in pruned.latent if nodes[n].is_discrete or only_through_jumps(_children(pruned, n), n)]
    sums: list[Enumeration | Threshold] = []
    plain = {part: part for part in pruned.densities}
    for group in sum_out.groups(pruned, names):
        discrete = [name for name in group if nodes[name].is_discrete]
        if plan.thresholds and len(group) == 1 and (threshold := thresholds.as_threshold(pruned, group[0])):
            sums.append(threshold)
            plain = {part: left for part, left in plain.items() if part not in threshold.parts}
        elif plan.sum_out and discrete and (found := sum_out.enumerate_group(pruned, discrete)):
            sums.append(found[0])
            plain |= {part: part.only(left) for part, left in found[1].items()}
    return sums, [part for part in plain.values() if part.count]
