"""The NumPyro backend. JAX is imported only when a program is compiled."""

from cogspec.plugin import Engine, Program, Tuning
from cogspec_numpyro.dialect import DIALECT


class NumPyroBackend:
    libraries = ("numpyro", "jax", "jaxlib")
    dialect = DIALECT

    def compile(self, program: Program, device: str = "cpu") -> Engine:
        from cogspec_numpyro.engine import NumPyroEngine

        return NumPyroEngine(program, device)

    def native_model(self, program: Program, tuning: Tuning) -> object:
        from cogspec_numpyro.model import native_model

        return native_model(program, tuning)
