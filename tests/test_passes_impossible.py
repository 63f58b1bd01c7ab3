"""Data that no parameter value could have produced are refused, naming the node, the value and the row."""

import numpy as np
import pytest
from oracle_checks import Trial

from cogspec.data.binding import bind
from cogspec.errors import InputError
from cogspec.spec.loader import load_text

SHARED = """
data: answers.csv
plates:
  trial: {rows: true, inputs: [x]}
  kind: {size: 3}
nodes:
  p: {dist: 'Beta(1, 1)'}
  s: {dist: HalfNormal(sd=1)}
  z: {plates: [trial], dist: Bernoulli(p)}
  n: {dist: 'DiscreteUniform(1, 10)'}
"""


@pytest.fixture
def compile_with(tmp_path):
    def run(entry, value):
        (tmp_path / "answers.csv").write_text(f"x,y\n1,1\n0,{value}\n1,1\n")
        spec = f"{SHARED}  y: {{plates: [trial], observed: true, {entry}}}"
        return Trial(bind(load_text(spec, folder=tmp_path)))

    return run


@pytest.mark.parametrize(
    ("entry", "wrong", "right"),
    [
        ("dist: Bernoulli(p)", 2, 0),
        ("dist: Bernoulli(p)", 0.5, 1),
        ("dist: Bernoulli(x)", 1, 0),
        ("dist: Bernoulli(p * x)", 1, 0),
        ("dist: 'Bernoulli(p if x else 1)'", 0, 1),
        ("dist: 'Binomial(n=5, p=p)'", 6, 5),
        ("dist: 'Binomial(n=5, p=p * x)'", 1, 0),
        ("dist: 'Binomial(n=n, p=p)'", 11, 10),
        ("dist: 'Binomial(n=5 * x, p=p)'", 1, 0),
        ("dist: 'Binomial(n=5, p=p) if z else Binomial(n=3, p=0.5)'", 6, 4),
        ("dist: Poisson(s)", -1, 0),
        ("dist: Poisson(s * x)", 2, 0),
        ("dist: Poisson(s), truncated: {lower: 1}", 0, 1),
        ("dist: 'NegativeBinomial(mean=s, dispersion=1)'", 2.5, 2),
        ("dist: 'Gamma(2, rate=s)'", 0, 0.1),
        ("dist: 'LogNormal(0, sd=s)'", -99, 3),
        ("dist: 'Exponential(rate=s)'", -0.1, 0),
        ("dist: 'Uniform(0, 1 + p)'", 2.5, 1.9),
        ("dist: 'Normal(0, sd=s)', truncated: {upper: 4}", 4.5, 4),
        ("dist: 'VonMises(0, s) if z else Uniform(-PI, PI)'", 90, 3),
        ("dist: 'ShiftedWald(drift=s, boundary=1, shift=p)'", 0, 0.01),
        ("dist: 'Categorical(normalize(kind < 3, over=kind), over=kind)'", 3, 2),
        ("dist: 'Categorical(normalize(p^kind * (kind < 3), over=kind), over=kind)'", 3, 2),
    ],
)
def test_impossible_value(compile_with, entry, wrong, right):
    with pytest.raises(InputError) as caught:
        compile_with(entry, wrong)
    assert f"y[2] (answers.csv line 3) is {wrong}, which is impossible under" in str(caught.value)
    trial = compile_with(entry, right)
    assert np.isfinite(trial.log_density(trial.position))


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("dist: 'Normal(0, sd=s * x)'", "y[2] (answers.csv line 3) is 1, which is impossible under Normal("),
        ("dist: 'Normal(0, sd=-s)'", "so are 2 more"),
        ("dist: 'Beta(s, 1)'", "y[1] (answers.csv line 2) is 1"),
        ("dist: 'Categorical(0.5, over=kind)'", "impossible under Categorical("),
        ("dist: 'Binomial(n=5, p=p)', censored: {when: x == 0, at_least: 6}", "the censored range of y[2] (answers"),
        ("dist: Poisson(s), censored: {when: x == 0, at_least: 1.2, at_most: 1.8}", "the censored range of y[2]"),
        ("dist: 'Normal(0, sd=s)', censored: {when: x == 0, at_least: 2, at_most: x}", "the censored range of y[2]"),
    ],
)
def test_impossible_arguments_and_ranges(compile_with, entry, words):
    with pytest.raises(InputError) as caught:
        compile_with(entry, 1)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("dist", "values", "words"),
    [
        ("Multinomial(p=w, n=5, over=kind)", (1, 2, 3), "is 1, 2, 3, which is impossible under Multinomial("),
        ("Multinomial(p=w, over=kind)", (1, -2, 3), "is 1, -2, 3, which is impossible"),
        ("Multinomial(p=w, over=kind)", (1, "", 3), "y[2] has no value"),
        ("Dirichlet(1 + w, over=kind)", (0.2, 0.2, 0.2), "is 0.2, 0.2, 0.2, which is impossible"),
        ("Permutation(over=kind)", (1, 1, 3), "is 1, 1, 3, which is impossible"),
        ("MvNormal(w, sd=1, corr=-0.9, over=kind)", (1, 2, 3), "is 1, 2, 3, which is impossible"),
    ],
)
def test_impossible_vector(tmp_path, dist, values, words):
    (tmp_path / "answers.csv").write_text("kind,y\n1,{}\n2,{}\n3,{}\n".format(*values))
    spec = f"""
data: answers.csv
plates: {{kind: {{size: 3}}}}
nodes:
  w: {{plates: [kind], dist: 'Dirichlet(1, over=kind)'}}
  y: {{plates: [kind], dist: '{dist}', observed: true}}
"""
    with pytest.raises(InputError) as caught:
        Trial(bind(load_text(spec, folder=tmp_path)))
    assert words in str(caught.value)
