"""The sampler of an exported script. `export` copies these definitions as text, and nothing imports them."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import numpy as jnp
from numpyro.diagnostics import effective_sample_size, split_gelman_rubin
from numpyro.infer import MCMC, NUTS, HMCGibbs, Predictive, init_to_value
from numpyro.infer.util import log_density


def unconstrained(model: Callable, start: dict) -> dict:
    """A chain's first position. A site that the start lacks is drawn from its prior."""
    seeded = numpyro.handlers.seed(model, 0)
    sites = numpyro.handlers.trace(numpyro.handlers.substitute(seeded, start)).get_trace()
    latent = (site for site in sites.values() if site["type"] == "sample" and not site["is_observed"])
    return {site["name"]: dist.biject_to(site["fn"].support).inv(site["value"]) for site in latent}


def metropolis(model: Callable, walks: dict, propose: Callable) -> Callable:
    """Wraps NUTS in Metropolis steps for the sites that have no gradient."""

    def sweep(rng_key: Any, gibbs_sites: dict, hmc_sites: dict) -> dict:
        def height(held: dict) -> Any:
            return log_density(model, (), {}, hmc_sites | held)[0]

        state = dict(gibbs_sites), height(gibbs_sites)
        for key, (name, walk) in zip(jax.random.split(rng_key, len(walks)), walks.items(), strict=True):

            def update(state: tuple, random: Any, name: str = name, walk: dict = walk) -> tuple:
                held = state[0] | {name: propose(jnp, walk, state[0][name], random[1:])}
                proposed = held, height(held)
                # Sitting some updates out keeps two equally likely values from alternating for ever.
                accepted = jnp.minimum(proposed[1] - state[1], 0) > jnp.log(random[0] / 0.9)
                return jax.tree.map(lambda new, old: jnp.where(accepted, new, old), proposed, state), None

            state, _ = jax.lax.scan(update, state, jax.random.uniform(key, (walk["updates"], 5)))
        return state[0]

    return lambda nuts: HMCGibbs(nuts, sweep, list(walks))


def sample(model: Callable, names: list, starts: list, steps: Callable | None, **settings: Any) -> tuple[dict, int]:
    """The draws of each named site, shaped (chains, draws, cells), and the number of divergent transitions."""
    chains, keys = settings["chains"], jax.random.split(jax.random.key(settings["seed"]))
    starts = jax.tree.map(jnp.asarray, [starts[chain % len(starts)] for chain in range(chains)])
    positions = [unconstrained(model, start) for start in starts]
    first = jax.tree.map(lambda *each: jnp.stack(each), *positions) if chains > 1 else positions[0]
    nuts = NUTS(model, target_accept_prob=settings["target_accept"], init_strategy=init_to_value(values=starts[0]))
    kernel, diverging = (steps(nuts), "block_states.1.diverging") if steps else (nuts, "diverging")
    mcmc = MCMC(
        kernel, num_warmup=settings["warmup"], num_samples=settings["draws"], num_chains=chains, progress_bar=False
    )
    mcmc.run(keys[0], init_params=first, extra_fields=[diverging])
    found = mcmc.get_samples(group_by_chain=True)
    if later := [name for name in names if name not in found]:
        found |= Predictive(model, found, return_sites=later, batch_ndims=2)(keys[1], predict=True)
    draws = {name: np.reshape(np.asarray(found[name]), (chains, settings["draws"], -1)) for name in names}
    return draws, int(mcmc.get_extra_fields()[diverging].sum())


def diagnose(draws: np.ndarray) -> tuple[float, float]:
    """The effective sample size and R-hat of one cell's (chains, draws)."""
    return effective_sample_size(draws), split_gelman_rubin(draws)
