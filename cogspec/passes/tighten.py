"""Finds the bounds that data put on a parameter, so that its transform keeps the sampler off the wall."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from cogspec.data import keys
from cogspec.ir import shapes
from cogspec.ir.core import Op, const, make, variables_of
from cogspec.ir.functions import exp, log, where
from cogspec.ir.primitives import MOVING, STRUCTURAL, Array
from cogspec.model.distributions.family import Family
from cogspec.model.terms import Draw
from cogspec.passes import densities
from cogspec.passes.parts import value_term
from cogspec.passes.prune import Pruned


@dataclass(frozen=True, eq=False)
class Bound:
    """The elements `index` of something lie below `limit`, or above it."""

    index: Array
    applies: Array
    """Which elements it binds. The others are carried along, so that new data compile to the same program."""
    limit: Op
    is_upper: bool
    is_strict: bool

    def only(self, chosen: Array) -> "Bound":
        limit = _pick(self.limit, self.index.shape, np.flatnonzero(chosen))
        return replace(self, index=self.index[chosen], applies=self.applies[chosen], limit=limit)

    def to(self, limit: Op, flip: bool = False) -> "Bound":
        return replace(self, limit=limit, is_upper=self.is_upper != flip)


def _pick(x: Op, shape: tuple[int, ...], index: Array) -> Op:
    return shapes.reshape(x, ()) if x.size == 1 else shapes.take(shapes.flat(x, shape), index)


def implied_bounds(pruned: Pruned, sampled: Collection[str]) -> dict[str, list[Bound]]:
    """Each inequality is solved for its last node, so the limit uses only nodes that are already transformed."""
    lowerer, dataset = pruned.evidence.lowerer(), pruned.evidence.dataset
    found: dict[str, list[Bound]] = {}
    for part in pruned.densities:
        draw = part.dist
        if part.role != "observed" or not isinstance(draw, Draw) or not isinstance(draw.family, Family):
            continue
        frame = part.frame(lowerer)
        scalar, x = (
            densities.scalar_at(lowerer, part.node, draw, frame),
            lowerer.lower(value_term(dataset, part.node), frame),
        )
        (lower, upper), always = scalar.support, const(True)
        needs = [(*need, True) for need in draw.family.requires(x, scalar.p)]
        needs += [(always, a, b, False) for a, b in ((lower, x), (x, upper)) if a is not None and b is not None]
        for applies, smaller, larger, is_strict in needs:
            used = variables_of(smaller, larger)
            if not applies.is_const or (smaller <= larger).is_const and not _is_clamped(smaller, larger):
                continue
            if not used or not used.keys() <= set(sampled):
                continue
            target = used[next(name for name in reversed(pruned.latent) if name in used)]
            index = np.arange(part.count)
            for side, limit, is_upper in ((smaller, larger, True), (larger, smaller, False)):
                if not _uses(limit, target):
                    bound = Bound(index, np.broadcast_to(applies.value, part.count), limit, is_upper, is_strict)
                    solved = _solve(shapes.broadcast(side, (part.count,)), bound, target)
                    found.setdefault(target.attrs[0], []).extend(solved)
    return found


def _is_clamped(*sides: Op) -> bool:
    """Under min or max a value can sit on the bound with positive probability, which a strict inequality forbids."""
    return any(side.name in ("min", "max") or (len(side.args) == 1 and _is_clamped(*side.args)) for side in sides)


def _is_positive(x: Op) -> bool:
    """Whether it is above zero with probability 1, so that it can be divided by."""
    if x.name in ("mul", "div", *MOVING) and all(map(_is_positive, x.args)):
        return True
    return x.range[0] > 0 or (x.range[0] == 0 and _is_diffuse(x))


def _is_diffuse(x: Op) -> bool:
    """Whether no single value has positive probability."""
    if x.name in ("add", "sub"):
        return any(map(_is_diffuse, x.args))
    if x.name in ("mul", "div"):
        return any(map(_is_diffuse, x.args)) and all(_is_diffuse(arg) or arg.range[0] > 0 for arg in x.args)
    passes_on = x.name in (*MOVING, "neg", "exp", "log", "logistic", "erfc")
    return x.name == "variable" or (passes_on and _is_diffuse(x.args[0]))


def _uses(x: Op, target: Op) -> bool:
    return target.attrs[0] in variables_of(x)


def _solve(x: Op, bound: Bound, target: Op) -> Iterator[Bound]:
    """Undoes one monotone operation at a time, and yields nothing if it meets any other."""
    if not bound.index.size:
        return
    if x is target:
        yield bound
        return
    inner = [arg for arg in x.args if _uses(arg, target)]
    if len(inner) != 1:
        return
    operand = inner[0]
    places = np.arange(operand.size).reshape(operand.shape)
    if x.name in MOVING:
        places = STRUCTURAL[x.name](places[..., None], *x.attrs)[..., 0]
    elif x.name in STRUCTURAL:
        return
    others = [_pick(arg, x.shape, bound.index) for arg in x.args if arg is not operand]
    bound = replace(bound, index=np.broadcast_to(places, x.shape).ravel()[bound.index])
    for undone in _undo(x.name, x.args[0] is operand, others[0] if others else None, bound):
        yield from _solve(operand, undone, target)


def _undo(name: str, is_first: bool, other: Op | None, bound: Bound) -> list[Bound]:
    limit = bound.limit
    if other is None:
        match name:
            case "take" | "reshape" | "broadcast":
                return [bound]
            case "neg":
                return [bound.to(-limit, flip=True)]
            case "log":
                return [bound.to(exp(limit))]
            case "exp" if _is_positive(limit):
                return [bound.to(log(limit))]
        return []
    if name == "add":
        return [bound.to(limit - other)]
    if name == "sub":
        return [bound.to(limit + other) if is_first else bound.to(other - limit, flip=True)]
    if name in ("min", "max"):
        beyond, within = (other, limit) if bound.is_upper else (limit, other)
        cannot_help = beyond >= within if bound.is_strict else beyond > within
        return [bound] if (name == "max") == bound.is_upper or cannot_help.is_number(1) else []
    if name == "mul" or (name == "div" and is_first):
        if not other.is_const:
            return [bound.to(limit / other if name == "mul" else limit * other)] if _is_positive(other) else []
        signs = np.broadcast_to(np.sign(other.value), bound.index.shape)
        factor = const(np.where(other.value == 0, 1.0, other.value))
        scaled = limit / factor if name == "mul" else limit * factor
        return [bound.to(scaled, flip=sign < 0).only(signs == sign) for sign in (1, -1) if (signs == sign).any()]
    return []


def tightest(bounds: list[Bound], is_upper: bool, cells: Array, own: Op | None, values: Mapping[Op, Op]) -> Op | None:
    """For each cell, the tightest of the bounds on one side and its prior's `own`. `values` replaces placeholders."""
    sign = -1.0 if is_upper else 1.0
    for bound in bounds:
        bound = bound.only(np.isin(bound.index, cells))
        if bound.is_upper != is_upper or not bound.applies.any():
            continue
        columns = np.searchsorted(cells, bound.index)
        ranks = keys.ranks_within(columns)
        stand_in = np.full(cells.size, -1)
        stand_in[columns[bound.applies]] = np.flatnonzero(bound.applies)
        covered = stand_in >= 0
        if own is None and not covered.all():
            continue
        members = np.tile(np.where(covered, stand_in, stand_in.max()), (int(ranks.max()) + 1, 1))
        members[ranks[bound.applies], columns[bound.applies]] = np.flatnonzero(bound.applies)
        limits = _pick(shapes.substitute(bound.limit, values), bound.index.shape, members)
        limit = sign * shapes.max_first(shapes.along(sign * limits, len(members), 1))
        if own is not None:
            is_tighter = sign * limit > sign * own
            # Kept even if every cell is covered, so that new data compile to the same program.
            limit = where(make("and", (const(covered), is_tighter), cells.shape), limit, own)
        own = limit
    return own
