"""Decides where a library's own distribution gives the same posterior as cogspec's expanded density.

Libraries go wrong at the edge of a support, for an invalid argument, and where a probability rounds to 0 or 1. So a
distribution is left to them only where the model can reach none of these.
"""

from collections.abc import Collection

import numpy as np

from cogspec.exporting.statements import Law
from cogspec.exporting.tidy import phi_argument
from cogspec.ir import shapes
from cogspec.ir.core import Op, ancestry
from cogspec.ir.evaluate import evaluate
from cogspec.ir.functions import log_phi
from cogspec.ir.primitives import MOVING, Array
from cogspec.model.distributions import BUILT_IN
from cogspec.model.distributions.family import Family
from cogspec.model.distributions.scalar import Scalar
from cogspec.model.terms import Draw
from cogspec.passes import densities
from cogspec.passes.lowering import Lowerer
from cogspec.passes.parts import Part
from cogspec.passes.program import Program

_SATURATING = frozenset({"exp", "expm1", "logistic", "softplus", "erfc", "tanh", "pow", "scan"})
_LEAST_SHAPE = 0.5
"""Below this, a prior has mass too near its bound for a float to tell them apart."""
_FAR_BELOW = np.array([-600.0, -500.0])
_MOST_PROBED = 200


def is_listed(draw: Draw, families: Collection[str]) -> bool:
    """A user's own distribution is never the library's, whatever its name."""
    return draw.family.name in families and BUILT_IN.get(draw.family.name) is draw.family


def ordinary_scalar(lowerer: Lowerer, part: Part, families: Collection[str]) -> Scalar | None:
    """The part's distribution, if it is a listed one with fixed bounds, and its arguments are valid for certain."""
    draw, node = part.dist, part.node
    if not (isinstance(draw, Draw) and isinstance(draw.family, Family) and is_listed(draw, families)):
        return None
    if any(node.truncation) or node.joint_plates or part.role in ("censored", "limited"):
        return None
    scalar = densities.scalar_at(lowerer, node, draw, part.frame(lowerer))
    fixed = [
        *filter(lambda bound: bound is not None, scalar.support),
        *(v for k, v in vars(scalar.p).items() if k == "df"),
    ]
    return scalar if scalar.valid.is_number(1) and all(op is not None and op.is_const for op in fixed) else None


def law_of_data(scalar: Scalar, families: Collection[str]) -> Law | None:
    name, parameters = scalar.family.name, dict(vars(scalar.p))
    if "p" not in parameters:
        is_safe = name != "Poisson" or scalar.p.rate.range[0] > 0
        return Law(name, parameters) if is_safe else None
    p = parameters.pop("p")
    if (logit := _logit(p)) is not None:
        return Law(f"{name}Logit", parameters | {"logit": logit}) if f"{name}Logit" in families else None
    is_inside = p.range[0] > 0 and p.range[1] < 1 and not any(op.name in _SATURATING for op in ancestry([p]))
    return Law(name, parameters | {"p": p}) if is_inside else None


def _logit(p: Op) -> Op | None:
    if p.name == "logistic":
        return p.args[0]
    if p.name in MOVING:
        return None if (inner := _logit(p.args[0])) is None else shapes.rebuild(p, [inner])
    return None if (z := phi_argument(p)) is None else log_phi(z) - log_phi(-z)


def has_mild_shape(scalar: Scalar) -> bool:
    shapes_given = (value for name, value in vars(scalar.p).items() if name in ("a", "b", "shape"))
    return all(value.is_const and value.range[0] >= _LEAST_SHAPE for value in shapes_given)


def is_kept_from_zero(program: Program, site: str, start: Array) -> bool:
    """Whether the data rule out a vague Gamma's spike at zero: there, the density must fall along the log scale."""
    cells = np.arange(program.size)[program.slices[site]]
    if cells.size > _MOST_PROBED:
        return False
    probes = np.tile(start[:, None, None], (1, cells.size, 2))
    probes[cells, np.arange(cells.size)] = _FAR_BELOW
    inputs = program.inputs(probes.reshape(program.size, -1), program.tuning)
    farther, nearer = evaluate(program.log_density, inputs, 2 * cells.size).reshape(-1, 2).T
    return bool(np.all(np.isneginf(farther) | (farther < nearer - 20)))
