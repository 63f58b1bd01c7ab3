"""Keeps, loads and runs XLA's executables through jaxlib alone, which imports in a tenth of the time of JAX.

These calls are not JAX's public interface, so the release of JAX is pinned.
"""

import inspect
import os
import platform
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy._core._multiarray_umath import __cpu_features__

from cogspec.plugin import Array, Metric, library_version, load_cached, store_cached, transition

# As importing JAX does. XLA reads this as it loads, and would announce each device on standard error.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "1")

from jaxlib import version, xla_client  # noqa: E402

_MOST_LOADED = 16


class _Layout(NamedTuple):
    """All that jaxlib reads of an abstract value."""

    shape: tuple[int, ...]
    dtype: Any
    weak_type: bool = False


class Device:
    def __init__(self, kind: str) -> None:
        if kind == "cpu":
            client: Any = xla_client.make_cpu_client(asynchronous=False)
            self._own = client.devices()[0]
        else:
            from cogspec_numpyro.tracing import find_device

            self._own = find_device(kind)
        self._sharding = xla_client.SingleDeviceSharding(self._own)
        self._loaded: dict[str, Any] = {}
        sources = (
            *sorted(Path(__file__).parent.glob("*.py")),
            *(Path(inspect.getfile(f)) for f in (Metric, transition)),
        )
        machine = platform.machine(), platform.system(), __cpu_features__, self._own.device_kind
        versions = library_version("jax"), version.__version__, os.environ.get("XLA_FLAGS")
        self._setting = repr(([path.read_bytes() for path in sources], machine, versions))

    def put(self, array: Array) -> Any:
        layout = _Layout(array.shape, array.dtype)
        return xla_client.batched_device_put(layout, self._sharding, [array], [self._own], enable_x64=True)

    def function(
        self, identity: str, compile_it: Callable[[], bytes], shape: tuple[int, ...]
    ) -> Callable[[Sequence[Any]], Array]:
        """From arrays that have been `put` to floats of this shape. `identity` must tell it from every other."""
        executable = self._loaded.pop(identity, None) or self._load(identity + self._setting, compile_it)
        self._loaded = dict(list(self._loaded.items())[1 - _MOST_LOADED :]) | {identity: executable}
        handler = xla_client.array_result_handler(_Layout(shape, np.dtype(float)), self._sharding, committed=True)
        return lambda arguments: np.asarray(executable.execute_sharded(arguments).consume_with_handlers([handler])[0])

    def _load(self, key: str, compile_it: Callable[[], bytes]) -> Any:
        client, devices = self._own.client, xla_client.DeviceList((self._own,))
        if content := load_cached("numpyro", key):
            # A processor can differ in a way that the key missed.
            with suppress(xla_client.XlaRuntimeError):
                return client.deserialize_executable(content, executable_devices=devices)
        store_cached("numpyro", key, content := compile_it())
        return client.deserialize_executable(content, executable_devices=devices)


@cache
def open_device(kind: str) -> Device:
    return Device(kind)
