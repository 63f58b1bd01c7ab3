"""NumPyro's `MCMC` with a host device for each chain, in double precision like the other peers."""

from functools import partial

import jax
import numpy as np
import numpyro
from numpyro.infer import MCMC, NUTS, init_to_uniform

from peers import numpyro_models
from peers.suite import CHAINS, WARMUP

numpyro.set_host_device_count(CHAINS)
numpyro.enable_x64()


class Chains:
    def __init__(self, job):
        self.job, self.state = job, None
        model = getattr(numpyro_models, job.case.model)
        self.kernel = NUTS(model, target_accept_prob=job.target_accept, init_strategy=partial(self._start))

    def _start(self, site):
        if site["type"] == "sample" and site["name"] in self.job.case.starts:
            return np.full(site["fn"].shape(), float(self.job.case.starts[site["name"]]))
        return init_to_uniform(site)

    def extend(self, count, thin):
        mcmc = MCMC(
            self.kernel, num_warmup=WARMUP, num_samples=count, thinning=thin, num_chains=CHAINS, progress_bar=False
        )
        mcmc.post_warmup_state = self.state
        mcmc.run(jax.random.key(self.job.seed) if self.state is None else self.state.rng_key, **self.job.data)
        self.state, draws = mcmc.last_state, mcmc.get_samples(group_by_chain=True)
        share = np.asarray(mcmc.get_extra_fields(group_by_chain=True)["diverging"]).mean()
        return {name: np.asarray(draws[name]) for name in self.job.judged}, share
