"""The PyMC backend, which samples with nutpie. PyMC is imported only when a program is compiled."""

import atexit
import os
import pickle
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

from cogspec.plugin import Engine, InputError, Program, Tuning, cache_folder, trim_cache
from cogspec_pymc.dialect import DIALECT


@cache
def _own_cache() -> Path | None:
    """PyTensor reads its flags once, at import. If the caller has imported it, their choice of cache stands."""
    if "pytensor" in sys.modules:
        return None
    if (folder := cache_folder("pymc")) is None:
        folder = Path(tempfile.mkdtemp())
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    trim_cache(folder)
    os.environ["PYTENSOR_FLAGS"] = f'base_compiledir="{folder.as_posix()}",{os.environ.get("PYTENSOR_FLAGS", "")}'
    return folder


class PyMCBackend:
    libraries = ("pymc", "pytensor", "nutpie", "numba")
    dialect = DIALECT

    def compile(self, program: Program, device: str = "cpu") -> Engine:
        if device != "cpu":
            raise InputError("the pymc backend runs only on the CPU", hint="use --backend numpyro for a GPU")
        folder = _own_cache()
        from cogspec_pymc.engine import PyMCEngine

        try:
            return PyMCEngine(program)
        except (pickle.UnpicklingError, EOFError):
            # Numba does not survive a damaged entry in its cache.
            for entry in folder.rglob("*.nb[ic]") if folder else ():
                entry.unlink(missing_ok=True)
            return PyMCEngine(program)

    def native_model(self, program: Program, tuning: Tuning) -> object:
        _own_cache()
        from cogspec_pymc.model import build_model

        return build_model(program, tuning, with_values=True)
