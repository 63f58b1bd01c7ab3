"""BlackJAX's NUTS as a cogspec backend. BlackJAX makes each transition, and cogspec adapts between them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import blackjax
import jax
import numpy as np
from blackjax.mcmc.metrics import gaussian_euclidean_low_rank
from jax import lax
from jax import numpy as jnp
from jax.scipy import special

from cogspec import plugin
from cogspec.plugin import Array, Chain, Program, Request, Setup, Trace, Tuning

jax.config.update("jax_enable_x64", True)

SAME_NAME = ("exp", "expm1", "log", "log1p", "sqrt", "abs", "sign", "floor", "sin", "cos", "arctan", "tanh")
VOCABULARY = {
    **{name: f"jnp.{name}({{0}})" for name in SAME_NAME},
    "logistic": "lax.logistic({0})",
    "softplus": "jnp.logaddexp({0}, 0.0)",
    "lgamma": "special.gammaln({0})",
    "erfc": "special.erfc({0})",
    "probit": "special.ndtri({0})",
    "i0e": "special.i0e({0})",
    "min": "jnp.minimum({0}, {1})",
    "max": "jnp.maximum({0}, {1})",
    "eq": "{0} == {1}",
    "where": "jnp.where({0}, {1}, {2})",
    "float": "{0}.astype(float)",
    "stop": "lax.stop_gradient({0})",
    "broadcast": "jnp.broadcast_to({0}, {1})",
    "concat": "jnp.concatenate({0})",
    "segment_sum": "jnp.zeros({2}).at[..., {1}].add({0})",
    "scan": "scan({0}, {1}, {2}, {3})",
}


def scan(step: Callable[..., Any], stepped: list[Any], fixed: list[Any], shape: tuple[int, int]) -> Any:
    def advance(carried: Any, rows: list[Any]) -> tuple[Any, Any]:
        return (step(carried, *rows, *fixed),) * 2

    return lax.scan(advance, jnp.zeros(shape[1]), stepped, length=shape[0])[1]


class BlackJAXBackend:
    libraries = ("blackjax", "jax", "jaxlib")

    def compile(self, program: Program, device: str = "cpu") -> plugin.Engine:
        if device != "cpu":
            raise plugin.InputError("the blackjax backend runs only on the CPU")
        return Engine(program)


class Engine:
    """The tuning is an argument of each compiled function, so a new one does not compile again."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.printed = plugin.print_function([program.log_density], VOCABULARY)
        self.compute = self.printed.load({"jnp": jnp, "lax": lax, "special": special, "scan": scan})
        self.value_and_gradient = jax.jit(jax.value_and_grad(self.log_density, argnums=1))
        self.compiled_transition = jax.jit(self.transition)

    def log_density(self, tuning: Tuning, position: Any) -> Any:
        given = {**tuning, **{name: position[place] for name, place in self.program.slices.items()}}
        inputs, arrays = [given[name] for name in self.printed.variables], map(jnp.asarray, self.printed.arrays)
        return self.compute(inputs, jnp.asarray(self.printed.numbers), list(arrays))[0]

    def transition(self, tuning: Tuning, seed: Any, position: Any, log_step: Any, metric: plugin.Metric) -> Any:
        log_density = partial(self.log_density, tuning)
        mass = gaussian_euclidean_low_rank(metric.scale, metric.directions.T, metric.stretch**2)
        nuts = blackjax.nuts(log_density, jnp.exp(log_step), mass, max_num_doublings=plugin.MOST_DEPTH)
        state, info = nuts.step(jax.random.key(seed), nuts.init(position))
        draw = state.position, state.logdensity, info.is_divergent, info.num_integration_steps
        return (*draw, metric.force(state.logdensity_grad)), info.acceptance_rate

    def density(self, tuning: Tuning) -> plugin.Density:
        def density(position: Array) -> tuple[float, Array]:
            value, gradient = self.value_and_gradient(dict(tuning), position)
            return float(value), np.array(gradient)[: self.program.free_size]

        return density

    def start(self, positions: Array, setup: Setup) -> plugin.Chains:
        kernel = Kernel(partial(self.compiled_transition, dict(setup.tuning)))
        return plugin.WindowedChains(kernel, positions, self.program.free_size, setup)


class Kernel:
    def __init__(self, transition: Callable[..., Any]) -> None:
        self.transition = transition

    def move(self, chain: Chain, request: Request) -> list[Array]:
        seed, log_step = chain.rng.integers(2**62), np.float64(chain.step.current)
        draw, acceptance = self.transition(seed, chain.position, log_step, chain.metric)
        chain.position = np.asarray(draw[0])
        if request.target_accept:
            chain.step = chain.step.after(float(acceptance), request.target_accept)
        return list(map(np.asarray, draw))

    def advance(self, chains: list[Chain], request: Request) -> tuple[Trace, Array]:
        draws = [self.move(chain, request) for chain in chains for _ in range(request.count)]
        columns = (np.stack(column) for column in zip(*draws, strict=True))
        *trace, forces = (column.reshape(len(chains), request.count, *column.shape[1:]) for column in columns)
        return Trace(*trace), forces
