"""The NumPyro backend. It builds and exports NumPyro models, and samples with the core's NUTS compiled by JAX."""

from cogspec.plugin import Engine, Program, Tuning
from cogspec_numpyro.dialect import DIALECT


class NumPyroBackend:
    libraries = ("jax", "jaxlib")
    dialect = DIALECT

    def compile(self, program: Program, device: str = "cpu") -> Engine:
        from cogspec_numpyro.engine import NumPyroEngine

        return NumPyroEngine(program, device)

    def native_model(self, program: Program, tuning: Tuning) -> object:
        from cogspec_numpyro.model import native_model

        return native_model(program, tuning)
