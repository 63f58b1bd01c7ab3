"""The C functions that nutpie calls.

`nutpie.compile_pymc_model` rewrites the graph and compiles its wrappers on every run, and also functions for starts
and deterministic nodes that the core has no use for. These come whole from Numba's cache.
"""

import hashlib
import warnings
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pytensor
from numba.core.types import CPointer, double, int64, uint64
from numba.extending import overload
from pytensor.link.numba.cache import compile_numba_function_src

from cogspec.plugin import Program, in_background, library_version, print_function
from cogspec_pymc.words import VOCABULARY

_DOUBLES = CPointer(double)
_MOST_EMBEDDED = 10**6
"""Bytes. Numba does not cache a function that has a larger constant."""

_DENSITY = """
def callback(size, position, gradient, value, data):
    try:
        height, slopes = evaluate(numba.carray(position, size), numba.carray(data, {given}))
    except Exception:
        return 1
    total = value[0] = height.item()
    for index in range(size):
        gradient[index] = slopes[index]
        total += slopes[index]
    return 0 if np.isfinite(total) else 2
"""
_COPY = """
def callback(size, expanded, position, draw, data):
    for index in range(size):
        draw[index] = position[index]
    return 0
"""


def _compiled(source: str, key: str, signature: Any, **names: Any) -> Any:
    digest = hashlib.sha256((source + key).encode()).hexdigest()
    scope = {"__name__": __name__, "numba": numba, "np": np, **names}
    function = compile_numba_function_src(source, "callback", scope, cache_key=digest)
    # Fast maths rounds differently once it is cached, so a seed would not fix the draws.
    flags = pytensor.config.change_flags(numba__cache=True, numba__fastmath=False)
    with flags, warnings.catch_warnings(action="ignore", category=numba.NumbaWarning):
        return numba.cfunc(signature, cache=True)(function)


@cache
def copy_callback() -> Any:
    return _compiled(_COPY, "", int64(uint64, uint64, _DOUBLES, _DOUBLES, _DOUBLES))


def density_callback(program: Program) -> Any:
    """`data` are the held sites and then the tuning. It returns 0 if the value and the gradient are finite."""
    printed = print_function(list(program.factors.values()), VOCABULARY)
    given = program.held | {name: value.size for name, value in program.tuning.items()}

    def evaluate(position: Any, data: Any) -> Any:
        raise NotImplementedError("only Numba calls this")

    @overload(evaluate, strict=False)
    def when_not_cached(position: Any, data: Any) -> Callable[..., Any]:
        from cogspec_pymc.gradient import value_and_gradient

        # Caching each operation compiles it twice, so that is only for a function that cannot be cached whole.
        with pytensor.config.change_flags(numba__cache=any(a.nbytes > _MOST_EMBEDDED for a in printed.arrays)):
            function = value_and_gradient(program, given)
        # LLVM works without the interpreter's lock, and this import takes seconds.
        in_background(lambda: import_module("nutpie"))
        return function

    numbers = [(a.shape, a.dtype, hashlib.sha256(a.tobytes()).digest()) for a in (printed.numbers, *printed.arrays)]
    own_files = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    versions = list(map(library_version, ("pymc", "pytensor")))
    key = repr((printed.source, printed.variables, program.free, given, numbers, own_files, versions))
    source = _DENSITY.format(given=sum(given.values()))
    return _compiled(source, key, int64(uint64, _DOUBLES, _DOUBLES, _DOUBLES, _DOUBLES), evaluate=evaluate)
