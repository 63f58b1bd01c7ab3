"""Computes a costly expression once for each distinct value, when many cells share one."""

from collections.abc import Sequence

import numpy as np

from cogspec.ir import shapes
from cogspec.ir.core import Op, ancestry
from cogspec.ir.primitives import ELEMENTWISE
from cogspec.ir.structure import Signatures, restrict
from cogspec.passes.collapse import representatives

_COSTLY = frozenset(
    {"pow", "exp", "expm1", "log", "log1p", "sin", "cos", "arctan", "tanh", "logistic", "softplus", "lgamma", "erfc"}
    | {"probit", "i0e"}
)
_LONG = 4
_FEWEST = 64
_WORTHWHILE = 0.5


def hoist(outputs: Sequence[Op]) -> list[Op]:
    costly: set[Op] = set()
    for op in ancestry(outputs):
        inherits = any(arg in costly and arg.shape[-1:] == op.shape[-1:] for arg in op.args)
        is_long_sum = op.name in ("sum", "amax") and op.args[0].shape[0] >= _LONG
        if op.name in _COSTLY or is_long_sum or (inherits and op.name != "take"):
            costly.add(op)
    signatures, done = Signatures(), {}

    def operands(op: Op) -> Sequence[Op]:
        if (
            op in costly
            and (op.name in ELEMENTWISE or op.name in ("sum", "amax"))
            and op.shape
            and op.shape[-1] >= _FEWEST
        ):
            kinds, width = signatures.of_columns(op), op.shape[-1]
            # Counting hash buckets is a quick lower bound, which saves a sort when nearly all differ.
            if np.count_nonzero(np.bincount((kinds % np.uint64(4 * width)).astype(np.int64))) <= _WORTHWHILE * width:
                kept, places = representatives(kinds)
                fewer = shapes.broadcast(restrict(op, kept), (*op.shape[:-1], kept.size))
                done[op] = shapes.take(fewer, places)
                return ()
        return op.args

    for op in list(ancestry(outputs, operands)):
        if op not in done:
            done[op] = shapes.rebuild(op, [done[arg] for arg in op.args])
    return [shapes.broadcast(done[op], op.shape) for op in outputs]
