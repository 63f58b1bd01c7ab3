"""Compiles a JAX function, or loads it from the cache without tracing it."""

import inspect
import pickle
import platform
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import serialize_executable
from numpy._core._multiarray_umath import __cpu_features__

from cogspec.plugin import Metric, load_cached, store_cached


def compiled(function: Callable[..., Any], identity: str, *example: Any) -> Callable[..., Any]:
    """`identity` must tell this function from any other that takes such arguments."""
    own_code = [
        path.read_text("utf-8") for path in (*sorted(Path(__file__).parent.glob("*.py")), Path(inspect.getfile(Metric)))
    ]
    shapes = [(np.shape(leaf), str(leaf.dtype)) for leaf in jax.tree.leaves(example)]
    machine = platform.machine(), platform.system(), platform.python_version(), __cpu_features__, jax.default_backend()
    key = repr((identity, shapes, own_code, machine, jax.__version__, version("jaxlib"), version("numpyro")))
    if content := load_cached("numpyro", key):
        try:
            return serialize_executable.deserialize_and_load(
                *pickle.loads(content), execution_devices=jax.devices()[:1]
            )
        except jax.errors.JaxRuntimeError:
            pass  # built for a processor that differs in a way that the key missed
    executable = jax.jit(function).lower(*example).compile()
    store_cached("numpyro", key, pickle.dumps(serialize_executable.serialize(executable)))
    return executable
