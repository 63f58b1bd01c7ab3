"""The PyMC backend, which samples with nutpie. PyMC is imported only when a program is compiled."""

import os
import sys

from cogspec.plugin import Engine, Program, Tuning, cache_folder


def _move_caches() -> None:
    """PyTensor reads its flags once, at import. If the caller has imported it, their choice stands."""
    if "pytensor" not in sys.modules and (folder := cache_folder("pymc")):
        os.environ["PYTENSOR_FLAGS"] = f'base_compiledir="{folder.as_posix()}",{os.environ.get("PYTENSOR_FLAGS", "")}'


class PyMCBackend:
    libraries = ("pymc", "pytensor", "nutpie", "numba")

    def compile(self, program: Program) -> Engine:
        _move_caches()
        from cogspec_pymc.engine import PyMCEngine

        return PyMCEngine(program)

    def native_model(self, program: Program, tuning: Tuning) -> object:
        _move_caches()
        from cogspec_pymc.model import build_model

        return build_model(program, tuning, with_values=True)
