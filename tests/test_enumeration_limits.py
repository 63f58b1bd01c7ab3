"""What is too large to sum goes to Metropolis, before anything large is allocated."""

import tracemalloc

import pytest
from oracle_checks import Trial, dataset_of

from cogspec.ir.core import ancestry
from cogspec.passes.plan import Plan

RATE = {"dist": "Beta(2, 2)"}


def crossed(people, questions):
    return {
        "plates": {"person": {"size": people}, "question": {"size": questions}},
        "nodes": {
            "p": RATE,
            "x": {"plates": ["person"], "dist": "Bernoulli(0.5)"},
            "z": {"plates": ["question"], "dist": "Bernoulli(0.5)"},
            "k": {
                "plates": ["person", "question"],
                "dist": "Bernoulli(p if x == z else 0.5)",
                "observed": "sin(person * question) > 0",
            },
        },
    }


def series(length, dist, **more):
    return {
        "plates": {"trial": {"rows": True}},
        "data": {"values": {"y": [step % 3 for step in range(length)]}},
        "nodes": {
            "p": RATE,
            "z": {"plates": ["trial"], "dist": dist},
            "y": {"plates": ["trial"], "dist": "Normal(z, sd=1)", "observed": True},
        }
        | more,
    }


def count(prior, length=5):
    return series(length, "", z={"dist": prior}, y={"plates": ["trial"], "dist": "Poisson(p * z)", "observed": True})


def star(points):
    """Many nodes that share a parent and nothing else."""
    nodes = {"p": RATE, "hub": {"dist": "Bernoulli(p)"}}
    for point in range(points):
        nodes[f"z{point}"] = {"dist": "DiscreteUniform(hub, 2)"}
        nodes[f"y{point}"] = {"dist": f"Normal(z{point}, sd=1)", "observed": "1"}
    return {"nodes": nodes}


CHAIN = "Bernoulli(p if previous(z, over=trial, initial=0) else 0.2)"
TOO_LARGE = {
    "crossed": lambda: crossed(300, 200),
    "a billion values": lambda: count("DiscreteUniform(1, 1e9)"),
    "ten million values": lambda: count("DiscreteUniform(1, 1e7)"),
    "many values and many data": lambda: count("DiscreteUniform(1, 1e5)", 5000),
    "no upper bound": lambda: count("Poisson(30)"),
    "long memory": lambda: series(5000, CHAIN.replace("(z,", "(z + previous(z, over=trial, initial=0),")),
    "total": lambda: series(5000, "Bernoulli(p)", total={"dist": "Normal(sum(z, over=trial), sd=9)", "observed": "9"}),
    "star": lambda: star(70),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_too_large_to_sum(name):
    import scipy.sparse.csgraph  # noqa: F401  (so that its import is not counted)

    dataset = dataset_of(TOO_LARGE[name]())
    tracemalloc.start()
    try:
        trial = Trial(dataset)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 60e6
    assert not trial.compiled.sums
    discrete = {name for name in trial.latent if dataset.graph.nodes[name].is_discrete}
    assert {site.partition(".")[0] for site in trial.program.held} == discrete


@pytest.mark.parametrize("spec", [crossed(9, 4), series(8, CHAIN), count("DiscreteUniform(1, 300)"), star(5)])
def test_the_same_models_are_summed_when_small(spec):
    trial = Trial(dataset_of(spec))
    assert not trial.program.held
    trial.check_density()


@pytest.mark.parametrize("build", [lambda size: crossed(size, 4), lambda size: series(size, "Bernoulli(p)")])
def test_the_work_grows_linearly(build):
    def work(size):
        trial = Trial(dataset_of(build(size)), Plan(collapse=False))
        assert not trial.program.held
        return sum(op.size for op in ancestry([trial.program.log_density]))

    assert work(1000) <= 10 * work(100)
