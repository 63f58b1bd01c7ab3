"""Describes the Metropolis updates of the sites that can be neither summed out nor given to NUTS."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cogspec.data import keys
from cogspec.errors import InputError
from cogspec.ir import shapes
from cogspec.ir.core import Op, const, variable, variables_of
from cogspec.ir.primitives import Array
from cogspec.ir.structure import components
from cogspec.model.distributions import vectors
from cogspec.passes import supports
from cogspec.passes.collapse import Summer
from cogspec.passes.lowering import Lowerer
from cogspec.passes.parts import Part

type Move = Literal["real", "whole", "reorder", "transfer"]


@dataclass(frozen=True, eq=False)
class HeldSite:
    site: Op
    move: Move
    start: Array
    """A value in the support, shaped (cells in a joint draw, elements)."""
    counts: Array
    """For whole numbers: how many values each element has, from `start` upwards."""


@dataclass(frozen=True, eq=False)
class Walk:
    """Elements in different components share no factor, so one evaluation updates one of each."""

    held: HeldSite
    members: Array
    """(most members, components), padded with -1."""
    local: Op
    """The log density of each component, up to terms that do not involve the site."""


def hold_real(site: Op) -> HeldSite:
    return HeldSite(site, "real", np.zeros((1, site.size)), np.full(site.size, np.inf))


def hold_discrete(lowerer: Lowerer, part: Part, name: str) -> HeldSite:
    family, size = part.node.draws[0].family, len(part.cells)
    site = variable(name, (part.cells.size,), lowerer.values[part.node.name].range)
    if family is vectors.PERMUTATION:
        return HeldSite(site, "reorder", np.tile(np.arange(1.0, size + 1)[:, None], part.count), np.zeros(part.count))
    if family is vectors.MULTINOMIAL:
        total = supports.support(lowerer, part)[1]
        if total is None or not total.is_const:
            message = "a Multinomial that is not observed and has observed descendants needs a known n="
            raise InputError(message, part.node.position, node=part.node.name)
        shares = (np.broadcast_to(total.value, part.count) + np.arange(size)[:, None]) // size
        return HeldSite(site, "transfer", shares, np.zeros(part.count))
    least, counts = supports.candidates(lowerer, part)
    return HeldSite(site, "whole", least[None], counts)


def walk_of(held: HeldSite, factors: Sequence[Op], summer: Summer) -> Walk:
    own = [shapes.flat(factor, factor.shape) for factor in factors if held.site.attrs[0] in variables_of(factor)]
    # The cells of a joint draw move together, so their sum ties them into one component.
    tie = shapes.sum_first(shapes.reshape(held.site, held.start.shape))
    labels = components([*own, tie], [held.site])
    component, count = labels[tie], int(labels[held.site].max()) + 1
    local = const(np.zeros(count))
    for factor in own:
        if (used := np.flatnonzero(labels[factor] >= 0)).size:
            local += summer.by_segment(shapes.take(factor, used), labels[factor][used], count)
    ranks = keys.ranks_within(component)
    members = np.full((int(ranks.max()) + 1, count), -1)
    members[ranks, component] = np.arange(component.size)
    return Walk(held, members, shapes.broadcast(local, (count,)))
