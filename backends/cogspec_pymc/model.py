"""A program as a PyMC model."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.compile.ops import TypeCastingOp
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, node_rewriter
from pytensor.tensor.rewriting.basic import register_specialize

from cogspec.plugin import Program, Tuning, print_function
from cogspec_pymc.words import VOCABULARY


class _Stop(TypeCastingOp):
    """The identity, with no gradient. nutpie's rewrites remove PyTensor's own before it differentiates."""

    def make_node(self, x: Any) -> Any:
        return Apply(self, [x], [x.type()])

    def infer_shape(self, node: Any, shapes: Any) -> Any:
        return shapes

    def connection_pattern(self, node: Any) -> list[list[bool]]:
        return [[False]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [DisconnectedType()()]


stop = _Stop()


@register_specialize
@node_rewriter([_Stop])
def _drop_cogspec_stop(graph: Any, node: Any) -> Any:
    """This stage comes after the gradient, and the stop would keep loops from fusing."""
    return node.inputs


def number(value: Any) -> Any:
    """PyTensor would narrow a Python float to 32 bits if it could."""
    return pt.constant(np.asarray(value))


def largest(x: Any) -> Any:
    """PyTensor's own max gives the whole gradient to every element of a tie."""
    is_largest = stop(pt.eq(x, x.max(axis=0)))
    return pt.switch(is_largest, x, number(0.0)).sum(axis=0) / is_largest.sum(axis=0)


def scan(step: Any, stepped: list[Any], fixed: list[Any], shape: tuple[int, int]) -> Any:
    def advance(*given: Any) -> Any:
        *rows, carried = given[: len(stepped) + 1]
        return pt.specify_shape(step(carried, *rows, *given[len(stepped) + 1 :]), shape[1])

    start, stepped = pt.zeros(shape[1]), list(map(pt.as_tensor_variable, stepped))
    kept = pytensor.scan(advance, stepped, [start], fixed, n_steps=shape[0], return_updates=False)
    return pt.specify_shape(kept, shape)


def build_model(program: Program, tuning: Tuning, with_values: bool) -> pm.Model:
    values = program.values if with_values else {}
    printed = print_function([*values.values(), *program.factors.values()], VOCABULARY)
    compute = printed.load({"pt": pt, "number": number, "largest": largest, "stop": stop, "scan": scan})
    given = {name: np.zeros(size) for name, size in program.held.items()} | dict(tuning)
    with pm.Model() as model:
        inputs = {name: pm.Flat(name, shape=size) for name, size in program.free.items()}
        inputs |= {name: pt.specify_shape(pm.Data(name, value), value.shape) for name, value in given.items()}
        numbers, arrays = list(map(number, printed.numbers)), list(map(number, printed.arrays))
        outputs = iter(compute([inputs[name] for name in printed.variables], numbers, arrays))
        for name in values:
            pm.Deterministic(name, next(outputs))
        for name in program.factors:
            pm.Potential(f"{name}.log_density", next(outputs))
    return model
