"""Refuses data that no value of the parameters could have produced."""

from functools import cache

import numpy as np

from cogspec.data.dataset import Dataset
from cogspec.errors import InputError
from cogspec.ir.core import Op
from cogspec.ir.primitives import REARRANGING, STRUCTURAL, Array
from cogspec.model import terms
from cogspec.model.distributions.continuous import VON_MISES
from cogspec.model.distributions.counts import BERNOULLI
from cogspec.passes.parts import Part


def refuse(dataset: Dataset, part: Part, log_density: Op) -> None:
    wrong = np.flatnonzero(_always_zero(log_density))
    if not wrong.size:
        return
    node, cells = part.node, part.cells[..., wrong[0]].ravel()
    element = dataset.describe_cell(node.name, cells[0])
    families = " or ".join(dict.fromkeys(str(draw.family) for draw in terms.draws_of(part.dist)))
    others = f"; so are {wrong.size - 1:,} more" if wrong.size > 1 else ""
    if part.role == "latent":
        bounds = ", or its truncation leaves nothing" if any(node.truncation) else ""
        raise InputError(f"the arguments of {families} are never valid at {element}{bounds}")
    if part.role != "observed":
        raise InputError(f"the censored range of {element} is impossible under {families}{others}")
    values = dataset.observed[node.name].values[cells]
    shown = ", ".join(f"{value:.12g}" for value in values)
    if node.level_of:
        shown = dataset.layout.levels[node.level_of].label(int(values[0]))
    hint = "check the arguments at that row; if it is a code for no answer, list it under the source's missing:"
    if all(draw.family is BERNOULLI for draw in node.draws) and values[0] not in (0, 1):
        hint = "it must be 0 or 1: recode it as in `observed: key == 2`, or list a code for no answer under missing:"
    if any(draw.family is VON_MISES for draw in node.draws):
        hint = "angles are in radians, from -PI to PI"
    raise InputError(
        f"{element} is {shown}, which is impossible under {'truncated ' * any(node.truncation)}{families}{others}",
        hint=hint,
    )


def _always_zero(log_density: Op) -> Array:
    """Where the density is zero or undefined for certain. Whatever is in doubt counts as possible."""

    def moved(op: Op, operands: list[Array]) -> Array:
        full = [np.broadcast_to(operand, arg.shape)[..., None] for operand, arg in zip(operands, op.args, strict=True)]
        return STRUCTURAL[op.name](*full, *op.attrs)[..., 0]

    @cache
    def vanishes(op: Op) -> Array:
        """Where a product has a factor of zero in the data, as a rate has with no exposure."""
        if op.is_const:
            return np.asarray(op.value == 0)
        if op.name == "mul":
            return np.logical_or(*map(vanishes, op.args))
        if op.name == "div":
            return vanishes(op.args[0])
        if op.name == "where" and op.args[0].is_const:
            return np.where(op.args[0].value, *map(vanishes, op.args[1:]))
        return moved(op, list(map(vanishes, op.args))) if op.name in REARRANGING else np.array(False)

    def extreme(op: Op, side: int) -> Array:
        return op.value if op.is_const else np.where(vanishes(op), 0.0, op.range[side])

    @cache
    def never(op: Op) -> Array:
        if op.is_const:
            return np.asarray(op.value == 0)
        if op.name in ("and", "or"):
            return (np.logical_or if op.name == "and" else np.logical_and)(*map(never, op.args))
        if op.name in ("lt", "le"):
            least, most = (extreme(arg, side) for side, arg in enumerate(op.args))
            return np.asarray(least >= most if op.name == "lt" else least > most)
        return moved(op, list(map(never, op.args))) if op.name in REARRANGING else np.array(False)

    @cache
    def zero(op: Op) -> Array:
        if op.is_const:
            return np.asarray(~(op.value > -np.inf))
        match op.name, op.args:
            case "where", (condition, then, otherwise):
                if condition.is_const:
                    return np.where(condition.value, zero(then), zero(otherwise))
                return zero(otherwise) & (never(condition) | zero(then))
            case "add", (left, right):
                return zero(left) | zero(right)
            case "sub", (left, _):
                return zero(left)
            case "mul", (weight, right) if weight.is_const:
                return (weight.value > 0) & zero(right)
            case "sum", (operand,):
                return np.broadcast_to(zero(operand), operand.shape).any(axis=0)
        return moved(op, list(map(zero, op.args))) if op.name in REARRANGING else np.array(False)

    return np.broadcast_to(zero(log_density), log_density.shape)
