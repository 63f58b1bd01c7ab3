"""Runs exported scripts in a process that cannot import cogspec: `python exported.py TASK SCRIPT...`.

`density` evaluates a script's model at each of its starts. `sample` runs it. The results are saved beside it.
"""

import runpy
import sys
from pathlib import Path

import numpy as np

sys.modules.update(dict.fromkeys(("cogspec", "cogspec_numpyro", "cogspec_pymc")))


def check_sizes(script, sizes):
    assert sizes == {name: len(node["elements"]) for name, node in script["REPORTED"].items()}


def numpyro_density(script):
    import jax
    from numpyro.infer import Predictive
    from numpyro.infer.util import log_density

    def predicted(point):
        predictive = Predictive(script["model"], point, return_sites=list(script["REPORTED"]), batch_ndims=0)
        return predictive(jax.random.key(0), predict=True)

    check_sizes(script, {name: own.size for name, own in jax.eval_shape(predicted, script["STARTS"][0]).items()})
    compiled = jax.jit(jax.value_and_grad(lambda point: log_density(script["model"], (), {}, point)[0]))
    return lambda point: jax.tree.map(np.asarray, compiled(point))


def pymc_density(script):
    import pytensor
    from pymc.model.transform.conditioning import remove_value_transforms
    from pymc.pytensorf import rewrite_pregrad

    whole = script["model"](predict=True)
    assert set(script["REPORTED"]) <= set(whole.named_vars)
    model = remove_value_transforms(script["model"]())
    # Stacked, because the interpreter cannot add more than 32 terms at once.
    terms = pytensor.tensor.stack([rewrite_pregrad(term.sum()) for term in model.logp(sum=False)])
    sites, logp = model.value_vars, terms.sum()
    gradients = pytensor.grad(logp, sites, disconnected_inputs="ignore")
    interpreted = pytensor.compile.mode.Mode("py", None)
    compiled = pytensor.function(sites, [logp, *gradients], mode=interpreted, on_unused_input="ignore")

    def density(point):
        value, *slopes = compiled(*(point[site.name] for site in sites))
        return value, {site.name: slope for site, slope in zip(sites, slopes, strict=True)}

    return density


def densities(script):
    density = (pymc_density if "pm" in script else numpyro_density)(script)
    found = [density(start) for start in script["STARTS"]]
    gradients = {name: np.array([np.ravel(slopes[name]) for _, slopes in found]) for name in found[0][1]}
    return {"log density": np.array([value for value, _ in found]), **gradients}


def samples(script):
    draws, divergences = script["run"]()
    script["report"](draws, divergences, script["REPORTED"], script["diagnose"])
    reported = script["REPORTED"].items()
    return {own: draws[name][..., cell] for name, node in reported for cell, own in enumerate(node["elements"])}


if __name__ == "__main__":
    for path in map(Path, sys.argv[2:]):
        print(path.name, flush=True)
        task = {"density": densities, "sample": samples}[sys.argv[1]]
        np.save(path.with_suffix(".npy"), task(runpy.run_path(str(path))))
