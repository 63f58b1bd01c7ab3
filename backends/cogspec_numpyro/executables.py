"""Compiles a JAX function, or loads it from the cache without tracing it."""

import inspect
import os
import pickle
import platform
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import serialize_executable
from numpy._core._multiarray_umath import __cpu_features__

from cogspec.plugin import InputError, Metric, in_background, load_cached, store_cached

_OPTIONS = {
    "xla_cpu_opt_preset": "CPU_OPT_PRESET_FAST_COMPILE",
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_experimental_ynn_fusion_type": "",  # a library call for each sum costs more than these small sums do
}


def find_device(kind: str) -> Any:
    try:
        return jax.devices(kind)[0]
    except RuntimeError:
        hint = "JAX needs its CUDA build for one: pip install 'jax[cuda13]'"
        raise InputError(f"JAX finds no {kind.upper()} on this machine", hint=hint) from None


def compiled(function: Callable[..., Any], identity: str, device: Any, *example: Any) -> Callable[..., Any]:
    """`identity` must tell this function from any other that takes such arguments."""
    own_files = (*sorted(Path(__file__).parent.glob("*.py")), Path(inspect.getfile(Metric)))
    shapes = [(np.shape(leaf), str(leaf.dtype)) for leaf in jax.tree.leaves(example)]
    machine = platform.machine(), platform.system(), platform.python_version(), __cpu_features__, device.device_kind
    versions = jax.__version__, version("jaxlib"), version("numpyro"), os.environ.get("XLA_FLAGS")
    key = repr((identity, shapes, [path.read_bytes() for path in own_files], machine, versions))
    if content := load_cached("numpyro", key):
        # A processor can differ in a way that the key missed.
        with suppress(jax.errors.JaxRuntimeError):
            return serialize_executable.deserialize_and_load(*pickle.loads(content), device.client, [device])
    # Python hears Ctrl-C only between calls into XLA, and a compile is one long call.
    executable = in_background(partial(_compile, jax.jit(function).lower(*example))).result()
    store_cached("numpyro", key, pickle.dumps(serialize_executable.serialize(executable)))
    return executable


def _compile(lowered: Any) -> Any:
    # XLA's options come and go between releases, and these only buy speed.
    with suppress(jax.errors.JaxRuntimeError):
        return lowered.compile(_OPTIONS)
    return lowered.compile()
