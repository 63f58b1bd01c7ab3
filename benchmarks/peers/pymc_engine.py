"""PyMC with nutpie. A finished chain cannot continue, so more draws come from another run of the compiled model."""

import numpy as np
import nutpie
import pymc as pm

from peers import pymc_models
from peers.suite import CHAINS

_compiled = {}


def _compile(job):
    with pm.Model() as model:
        getattr(pymc_models, job.case.model)(**job.data)
    shapes, chosen = model.initial_point(), job.case.starts
    started = {node for node in model.free_RVs if node.name in chosen}
    starts = {node: np.full(shapes[model.rvs_to_values[node].name].shape, float(chosen[node.name])) for node in started}
    return nutpie.compile_pymc_model(model, initial_points=starts, jitter_rvs=set(model.free_RVs) - started)


class Chains:
    def __init__(self, job):
        self.job, self.seed = job, 1000 * job.seed
        if job.case.name not in _compiled:
            _compiled[job.case.name] = _compile(job)

    def extend(self, count, thin):
        self.seed += 1
        settings = {"chains": CHAINS, "seed": self.seed, "target_accept": self.job.target_accept}
        trace = nutpie.sample(
            _compiled[self.job.case.name], draws=count, save_warmup=False, progress_bar=False, **settings
        )
        draws = {name: trace["posterior"][name].values[:, ::thin] for name in self.job.judged}
        return draws, trace["sample_stats"]["diverging"].values.mean()
