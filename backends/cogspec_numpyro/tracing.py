"""Traces and compiles a program's functions. A run that finds them in the cache never imports this, or JAX."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.experimental.xla_metadata import xla_metadata_call

from cogspec.plugin import Array, InputError, Metric, Printed, Program, in_background
from cogspec_numpyro.transitions import run_transitions
from cogspec_numpyro.vocabulary import load

_OPTIONS = {
    "xla_cpu_opt_preset": "CPU_OPT_PRESET_FAST_COMPILE",  # it also fuses less, and so recomputes less
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_experimental_ynn_fusion_type": "",  # a library call for each sum costs more than these small sums do
}
_FEWEST_PARAMETERS, _MOST_DATA = 32, 20_000
"""Between these, dispatch is much of a step. Outside them separate kernels are as fast, and compile on all cores."""


def find_device(kind: str) -> Any:
    try:
        return jax.devices(kind)[0]
    except RuntimeError:
        hint = "JAX needs its CUDA build for one: pip install 'jax[cuda13]'"
        raise InputError(f"JAX finds no {kind.upper()} on this machine", hint=hint) from None


def _value_and_gradient(program: Program, printed: Printed, data: Sequence[Any], position: Any) -> tuple[Any, Any]:
    """`data` are the tunable inputs, the numbers and the arrays, in the printer's order."""
    slices = program.slices
    tuning = dict(zip((name for name in printed.variables if name not in slices), data, strict=False))
    numbers, *arrays = data[len(tuning) :]

    def value(point: Any) -> Any:
        inputs = [point[slices[name]] if name in slices else tuning[name] for name in printed.variables]
        return load(printed)(inputs, numbers, arrays)[0]

    return jax.value_and_grad(value)(position)


def gradient_then_value(program: Program, printed: Printed, position: Any, *data: Any) -> Any:
    value, gradient = _value_and_gradient(program, printed, data, position)
    return jax.numpy.append(gradient[: program.free_size], value)


def transitions(
    program: Program,
    printed: Printed,
    position: Any,
    scale: Any,
    directions: Any,
    stretch: Any,
    step: Any,
    noise: Any,
    request: Any,
    *data: Any,
) -> Any:
    density = partial(_value_and_gradient, program, printed, data)
    return run_transitions(density, position, Metric(scale, directions, stretch), step, noise, request)


def compile_function(name: str, program: Program, printed: Printed, example: Sequence[Array], kind: str) -> bytes:
    """The serialised executable of `transitions` or `gradient_then_value`."""
    function: Callable[..., Any] = partial(
        {f.__name__: f for f in (transitions, gradient_then_value)}[name], program, printed
    )
    if (
        kind == "cpu"
        and program.size >= _FEWEST_PARAMETERS
        and max(map(np.size, printed.arrays), default=0) <= _MOST_DATA
    ):
        # One kernel, where XLA would dispatch each fused loop by itself and take longer than the loop does.
        function = xla_metadata_call(function, xla_cpu_small_call="true", inlineable="false")
    place = jax.sharding.make_single_device_sharding(find_device(kind))
    lowered = jax.jit(function, out_shardings=place, keep_unused=True).lower(*example)
    # Python hears Ctrl-C only between calls into XLA, and a compile is one long call.
    executable = in_background(partial(lowered.compile, _OPTIONS)).result().runtime_executable()
    return executable.client.serialize_executable(executable)
