"""A program as a NumPyro model."""

from collections.abc import Callable

import numpyro
from jax import numpy as jnp
from numpyro.distributions import ImproperUniform, constraints

from cogspec.plugin import Program, Tuning, print_function
from cogspec_numpyro.vocabulary import VOCABULARY, load


def native_model(program: Program, tuning: Tuning) -> Callable[[], None]:
    printed = print_function([*program.values.values(), *program.factors.values()], VOCABULARY)
    compute, arrays = load(printed), list(map(jnp.asarray, printed.arrays))

    def model() -> None:
        inputs = {name: jnp.asarray(value) for name, value in tuning.items()}
        for name, size in program.free.items():
            inputs[name] = numpyro.sample(name, ImproperUniform(constraints.real, (), (size,)))
        outputs = iter(compute([inputs[name] for name in printed.variables], jnp.asarray(printed.numbers), arrays))
        for name in program.values:
            numpyro.deterministic(name, next(outputs))
        for name in program.factors:
            numpyro.factor(f"{name}.log_density", next(outputs))

    return model
