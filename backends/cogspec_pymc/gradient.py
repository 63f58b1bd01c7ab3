"""The PyMC model's log density and gradient for Numba to compile. A run that is cached never imports this, or PyMC."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace
from pytensor.link.numba.dispatch import numba_funcify
from pytensor.scalar import Composite, ScalarOp
from pytensor.tensor.elemwise import CAReduce, DimShuffle
from pytensor.tensor.shape import Reshape

from cogspec.plugin import Program
from cogspec_pymc.model import build_model


def _shared(convert: Callable[..., Any]) -> Callable[..., Any]:
    """PyTensor has Numba compile each multiplication by itself, which is half of the time for a large formula."""
    known: dict[Any, Any] = {}

    def shared(op: Any, node: Any, **options: Any) -> Any:
        key = op, options.get("scalar_out"), *(variable.type for variable in (*node.inputs, *node.outputs))
        if key not in known:
            known[key] = convert(op, node=node, **options)
        return known[key]

    return shared


@contextmanager
def _sharing() -> Iterator[None]:
    """Only for this model, so that the caller's own use of PyTensor is left as it was."""
    kinds = ScalarOp | DimShuffle | CAReduce | Reshape
    usual = {
        kind: own for kind, own in numba_funcify.registry.items() if issubclass(kind, kinds) and kind is not Composite
    }
    for kind, convert in usual.items():
        numba_funcify.register(kind, _shared(convert))
    try:
        yield
    finally:
        for kind, convert in usual.items():
            numba_funcify.register(kind, convert)


def value_and_gradient(program: Program, given: dict[str, int]) -> Any:
    """Its arguments are the free sites, and the inputs whose lengths are `given`, each end to end."""
    model = build_model(program, program.tuning, with_values=False)
    sites = [model.rvs_to_values[model[name]] for name in program.free]
    value = model.logp()
    outputs = [value, pt.concatenate(pt.grad(value, sites, disconnected_inputs="ignore"))]
    position, own = _joined(sites, list(program.free.values()))
    data, others = _joined([model[name] for name in given], list(given.values()))
    outputs = graph_replace(outputs, own | others, strict=False)
    with _sharing():
        return pytensor.function([position, data], outputs, mode="NUMBA", on_unused_input="ignore").vm.jit_fn.py_func


def _joined(variables: list[Any], sizes: list[int]) -> tuple[Any, dict[Any, Any]]:
    whole, pieces, start = pt.vector(shape=(sum(sizes),), dtype="float64"), {}, 0
    for variable, size in zip(variables, sizes, strict=True):
        pieces[variable] = whole[start : (start := start + size)]
    return whole, pieces
