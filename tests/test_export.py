"""Exported scripts have cogspec's density and posterior, in a process that cannot import cogspec."""

import ast
import itertools
import json
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from oracle_checks import THOROUGH
from scipy import special, stats

import cogspec
from cogspec.exporting.body import Body
from cogspec.exporting.outline import outline
from cogspec.inference.backend import load_backend
from cogspec.inference.diagnostics import ess_of_mean
from cogspec.ir.evaluate import Evaluator

ROOT = Path(__file__).parents[1]
RUNNER = ROOT / "tests" / "exported.py"
TARGETS = ["numpyro", "pymc"]
GALLERY = sorted(path.stem for path in ROOT.glob("specs/*.yaml"))


def run_scripts(task, scripts):
    done = subprocess.run([sys.executable, RUNNER, task, *scripts], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout[-500:] + done.stderr[-3000:]
    return [np.load(script.with_suffix(".npy"), allow_pickle=True).item() for script in scripts], done.stdout


def check_density(model, to, found):
    """At the script's starts, against the program that cogspec samples. The two differ in their Jacobians alone."""
    settings = {"chains": 4, "seed": 0} | model.spec.document.sampling.model_dump(exclude_none=True)
    dialect = load_backend(to).dialect
    plan = outline(model.bind(), dialect.distributions, settings["chains"], settings["seed"])
    plain, count = plan.sampled.plain, settings["chains"]
    inputs = plain.program.inputs(plan.sampled.positions.T, plain.program.tuning)
    total, jacobian = Evaluator([plain.program.log_density, plain.log_jacobian])(inputs, count)
    sites = [each.value for each in plan.model if each.kind == "sample"]
    starts = {site.attrs[0]: plan.sampled.starts(site) for site in sites}
    (own_jacobian,) = Evaluator([plan.sampled.compiled.log_jacobian])(starts, count)
    idle = stats.norm.logpdf(0) * ("idle" in found)
    np.testing.assert_allclose(found["log density"] - own_jacobian - idle, total - jacobian, rtol=1e-9, atol=1e-8)
    written = Body(plan, dialect, ()).sites
    sizes = {site.attrs[0]: site.size for site in sites}
    whole = replace(plan.sampled.compiled.program, free=sizes, held={"unread": 1})
    density = load_backend("numpyro").compile(whole).density({})
    gradients = [density(np.append(column, 0))[1] for column in np.vstack(list(starts.values())).T]
    for each in plan.model:
        if each.kind == "sample" and each.node and (name := each.value.attrs[0]) not in plain.program.held:
            expected = np.array(gradients)[:, whole.slices[name]]
            np.testing.assert_allclose(found[written[each]], expected, rtol=1e-6, atol=1e-8, err_msg=name)


def check_means(draws, expected):
    for name, mean in expected.items():
        values = draws[name][None]
        assert (ess := ess_of_mean(values)[0]) > 100, name
        assert abs(values.mean() - mean) < 4.5 * values.std() / np.sqrt(ess), (name, values.mean(), mean)


HOSTILE = 'a"""\'\nimport os; os.abort() #{0}'
Y, TIMES = np.array([0.3, -0.4, 2.2, 1.6, 0.9, 2.5, 0.1]), np.arange(1, 8)
MIXTURE = f"""
name: {json.dumps(HOSTILE)}
description: "coding: rot13\\n\\\\"
sampling: {{chains: 2, draws: 1500, warmup: 300}}
data:
  - values: {{subject: [S1, {json.dumps(HOSTILE)}, S3], score: [1.5, -0.5, null], k: [9, null, 7]}}
  - values: {{time: {TIMES.tolist()}, y: {Y.tolist()}}}
plates:
  subject: {{}}
  time: {{}}
  mood: {{labels: [calm, keen]}}
nodes:
  lambda: {{dist: "Gamma(3, rate=2)", description: {json.dumps(HOSTILE)}}}
  model: {{dist: "Poisson(lambda)", observed: "4"}}
  ϕ: {{dist: "Normal(0, sd=1)"}}
  φ: {{plates: [subject], dist: "Normal(ϕ, sd=1)"}}
  score: {{plates: [subject], dist: "Normal(φ, sd=1)", observed: true}}
  θ: {{dist: "Beta(2, 2)", truncated: {{lower: 0.5}}}}
  k: {{plates: [subject], dist: "Binomial(n=10, p=θ)", observed: true}}
  chain: {{dist: "BetaBinomial(n=6, a=1, b=2)"}}
  np: {{deterministic: "chain + 2 * θ"}}
  wait: {{dist: "ExGaussian(mu=1, sigma=0.5, tau=0.25)"}}
  tau: {{dist: "Uniform(0, 8)"}}
  t: {{plates: [time], observed: time}}
  shifted: {{plates: [time], dist: "Normal(0 if t < tau else 1.5, sd=1)", observed: y}}
  z: {{plates: [time], dist: "Bernoulli(0.8 if previous(z, over=time, initial=0) else 0.3)"}}
  hidden: {{plates: [time], dist: "Normal(2 * z, sd=1)", observed: y}}
  state: {{dist: "Categorical(0.5, over=mood)"}}
  slip: {{plates: [time], dist: 'Bernoulli(0.7 if state == "keen" else 0.2)'}}
  noisy: {{plates: [time], dist: "Normal(2 * slip, sd=1)", observed: y}}
"""


def mixture_means():
    theta = stats.beta(2 + 16, 2 + 4).expect(lb=0.5, conditional=True)
    intervals = np.array([stats.norm.pdf(Y, 1.5 * (edge < TIMES)).prod() for edge in np.arange(8) + 0.5])
    paths = np.array(list(itertools.product([0, 1], repeat=7)))
    emitted = stats.norm.pdf(Y, 2 * paths).prod(axis=1)
    chained = emitted * stats.bernoulli.pmf(paths, np.where(np.pad(paths, [(0, 0), (1, 0)])[:, :-1], 0.8, 0.3)).prod(1)
    calm, keen = (emitted * stats.bernoulli.pmf(paths, p).prod(axis=1) for p in (0.2, 0.7))
    return {
        "lambda": 7 / 3,
        "ϕ": 0.25,
        "φ[S1]": (0.25 + 1.5) / 2,
        "score[S3]": 0.25,
        "θ": theta,
        f"k[{HOSTILE.replace(chr(10), ' ')}]": 10 * theta,
        "np": 2 + 2 * theta,
        "wait": 1.25,
        "tau": np.average(np.arange(8) + 0.5, weights=intervals),
        **{f"z[{t}]": np.average(paths[:, t - 1], weights=chained) for t in TIMES},
        "state": keen.sum() / (calm + keen).sum(),
        **{f"slip[{t}]": np.average(paths[:, t - 1], weights=calm + keen) for t in TIMES},
    }


HELD = """
sampling: {chains: 2, draws: 1000, warmup: 200}
data: {values: {item: [a, b, c], y: [2.6, 1.2, 2.1]}}
plates: {item: {}}
nodes:
  rank: {plates: [item], dist: "Permutation(over=item)"}
  ranked: {plates: [item], dist: "Normal(rank, sd=1)", observed: y}
  shares: {plates: [item], dist: "Multinomial(p=1 / 3, n=4, over=item)"}
  shared: {plates: [item], dist: "Normal(shares, sd=1)", observed: y}
  n: {dist: "Poisson(4)"}
  k: {dist: "Binomial(n=n, p=0.5)", observed: "3"}
  floored: {dist: "Poisson(1)", truncated: {lower: 2}}
  near: {dist: "Normal(floored, sd=3)", observed: "2"}
  x: {dist: "Normal(0, sd=1)"}
  above: {dist: "Bernoulli(0.9 if x > 0 else 0.2)", observed: "1"}
"""


def held_means():
    y, orders = np.array([2.6, 1.2, 2.1]), np.array(list(itertools.permutations([1, 2, 3])))
    splits = np.array([own for own in itertools.product(range(5), repeat=3) if sum(own) == 4])
    counts = np.arange(2, 40)
    chances = stats.norm.pdf(y, splits).prod(axis=1) / special.factorial(splits).prod(axis=1)
    return {
        "rank[a]": np.average(orders[:, 0], weights=stats.norm.pdf(y, orders).prod(axis=1)),
        "shares[b]": np.average(splits[:, 1], weights=chances),
        "n": 3 + 4 * 0.5,
        "floored": np.average(counts, weights=stats.poisson.pmf(counts, 1) * stats.norm.pdf(2, counts, 3)),
        "x": (0.9 - 0.2) / (0.9 + 0.2) * np.sqrt(2 / np.pi),
    }


@pytest.mark.parametrize("to", TARGETS if THOROUGH else ["numpyro"])
def test_scripts_give_the_posteriors_in_closed_form(to, tmp_path):
    scripts = [
        cogspec.export(cogspec.loads(text), to, tmp_path / f"m{n}.py").script for n, text in enumerate((MIXTURE, HELD))
    ]
    (mixture, held), printed = run_scripts("sample", scripts)
    check_means(mixture, mixture_means())
    check_means(held, held_means())
    assert re.search(r"(?m)^φ\[S1\] +0\.\d+", printed) and re.search(r"P\(calm\) = 0\.\d+, P\(keen\)", printed)


def test_a_pymc_script_gives_the_posterior_by_quadrature(tmp_path):
    model = cogspec.load("exams")
    (draws,), printed = run_scripts("sample", [cogspec.export(model, "pymc", tmp_path).script])
    k, phi = model.bind().observed["k"].values[:, None], np.linspace(0.5, 1, 2001)
    knowing, guessing = stats.binom.pmf(k, 40, phi), stats.binom.pmf(k, 40, 0.5)
    weights = (knowing + guessing).prod(axis=0)
    z = np.average(knowing / (knowing + guessing), axis=1, weights=weights)
    check_means(draws, {"phi": np.average(phi, weights=weights)})
    found = [cell.mean() for name, cell in draws.items() if name.startswith("z[")]
    np.testing.assert_allclose(found, z, atol=0.01)
    assert "Not converged" not in printed


LAWS = {
    "Normal": "Normal(a, sd=b)",
    "Cauchy": "Cauchy(a, b)",
    "Logistic": "Logistic(a, b)",
    "LogNormal": "LogNormal(a, sd=b)",
    "StudentT": "StudentT(df=3, location=a, scale=b)",
    "HalfNormal": "HalfNormal(sd=b)",
    "HalfCauchy": "HalfCauchy(b)",
    "Exponential": "Exponential(scale=b)",
    "Gamma": "Gamma(c, rate=b)",
    "ChiSquared": "ChiSquared(c)",
    "InverseGamma": "InverseGamma(c, scale=b)",
    "Weibull": "Weibull(shape=c, scale=b)",
    "Beta": "Beta(c, b)",
}


def every_law():
    """Each listed distribution as a prior and under data, and the links far into their tails."""
    nodes = {"a": "Uniform(-1, 2)", "b": "Gamma(2, rate=1)", "c": "Gamma(3, rate=1)", "p": "Beta(2, 3)"}
    nodes = {name: {"dist": dist} for name, dist in nodes.items()}
    for name, dist in LAWS.items():
        fixed = re.sub(r"\b[abc]\b", lambda found: {"a": "0.3", "b": "1.7", "c": "2.5"}[found[0]], dist)
        nodes[f"prior{name}"] = {"dist": fixed}
        nodes[f"under{name}"] = {"dist": f"Normal(prior{name}, sd=1)", "observed": "0.5"}
        nodes[f"data{name}"] = {"dist": dist, "observed": "x", "plates": ["row"]}
    nodes["far"] = {"observed": "far", "plates": ["row"]}
    for link, p in {"plain": "p", "logit": "logistic(a * far)", "probit": "Phi(a * far)"}.items():
        nodes[f"one_{link}"] = {"dist": f"Bernoulli({p})", "observed": "k > 1", "plates": ["row"]}
        nodes[f"many_{link}"] = {"dist": f"Binomial(n=5, p={p})", "observed": "k", "plates": ["row"]}
    nodes["events"] = {"dist": "Poisson(b)", "observed": "k", "plates": ["row"]}
    nodes["spread"] = {"dist": "LogNormal(a, sd=b)", "plates": ["row"]}
    nodes["around"] = {"dist": "Normal(spread, sd=2)", "observed": "x", "plates": ["row"]}
    values = {"x": [1e-9, 0.2, 0.6, 0.999, 0.5, 0.4], "k": [0, 5, 0, 5, 2, 1], "far": [2000, 2000, -60, -60, 60, 1]}
    return cogspec.load({"data": {"values": values}, "plates": {"row": {"rows": True}}, "nodes": nodes})


@pytest.mark.parametrize("to", TARGETS)
def test_densities_and_gradients(to, tmp_path):
    models = [every_law(), *map(cogspec.load, GALLERY if THOROUGH else ["retention_hier"])]
    scripts = [cogspec.export(model, to, tmp_path / f"m{n}.py").script for n, model in enumerate(models)]
    source, dialect = scripts[0].read_text(), load_backend(to).dialect
    assert "_log_density" not in source
    assert all(
        f"{own}(" in source for name, (own, _) in dialect.distributions.items() if name not in ("Flat", "Categorical")
    )
    for model, found in zip(models, run_scripts("density", scripts)[0], strict=True):
        check_density(model, to, found)


@pytest.mark.parametrize("name", GALLERY)
def test_every_gallery_model_exports_whole(name, tmp_path):
    for to in TARGETS:
        exported = cogspec.export(name, to, tmp_path)
        assert all("Bayes factors" in line for line in exported.omissions)
        tree = ast.parse(exported.script.read_text(encoding="utf-8"))
        assert not any(
            "cogspec" in ast.unparse(node) for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)
        )
        assert json.loads(exported.data.read_text())["reported"]


def source_of(tmp_path, values=None, **nodes):
    nodes = {name: node if isinstance(node, dict) else {"dist": node} for name, node in nodes.items()}
    return cogspec.export({"nodes": nodes}, "pymc", tmp_path, force=True).script.read_text()


def test_a_distribution_is_expanded_where_libraries_go_wrong(tmp_path):
    def counted(dist, k):
        return {"dist": dist, "observed": str(k)}

    assert "pm.Beta(" not in source_of(tmp_path, p="Beta(0.01, 0.01)", k=counted("Binomial(n=10, p=p)", 10))
    assert "pm.Binomial(" not in source_of(tmp_path, p="Uniform(0, 2)", k=counted("Binomial(n=10, p=min(p, 1))", 10))
    assert "pm.Gamma(" not in source_of(tmp_path, r="Gamma(0.001, rate=1)", k=counted("Poisson(r)", 0))
    assert "pm.Gamma(" in source_of(tmp_path, r="Gamma(0.001, rate=1)", k=counted("Poisson(r)", 3))
    assert "pm.Normal(" not in source_of(tmp_path, s="Uniform(-1, 2)", y=counted("Normal(0, sd=s)", 1))


def test_what_is_not_reported_is_said(tmp_path):
    nodes = {"x": {"dist": "Normal(0, sd=1)"}, "wide": {"plates": ["cell"], "deterministic": "x * cell"}}
    exported = cogspec.export({"plates": {"cell": {"size": 6000}}, "nodes": nodes}, "numpyro", tmp_path)
    assert exported.omissions == ["Not reported: wide, because it has 6,000 cells."]
    assert f"# {exported.omissions[0]}" in exported.script.read_text()


def test_files_are_never_replaced_unasked(tmp_path):
    (tmp_path / "mine.json").write_text("mine")
    with pytest.raises(cogspec.InputError, match="mine.json already exists"):
        cogspec.export("rate", "pymc", tmp_path / "mine.py")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert "starts" in cogspec.export("rate", "pymc", tmp_path / "mine.py", force=True).data.read_text()
    with pytest.raises(cogspec.InputError, match="would hide the module pymc"):
        cogspec.export("rate", "pymc", tmp_path / "pymc.py")
    with pytest.raises(cogspec.InputError, match="cannot write to"):
        cogspec.export("rate", "pymc", tmp_path / "mine.json" / "inside.py")
    with pytest.raises(cogspec.InputError, match="did you mean pymc"):
        cogspec.export("rate", "pymc3", tmp_path)


def test_the_manuals_command_writes_its_lines_and_imports_no_library(cli, tmp_path):
    page = (ROOT / "docs" / "export.md").read_text(encoding="utf-8")
    command, lines = (re.search(rf"(?ms)^```{kind}\n(.*?)^```", page)[1].splitlines() for kind in ("sh", "text"))
    done = cli(*shlex.split(command[0])[1:], env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0 and not re.search(r"(?m)\| +(jax|numpyro|pymc|pytensor)$", done.stderr)
    written = (tmp_path / command[1].removeprefix("python ")).read_text(encoding="utf-8")
    assert all(line.strip() in written for line in lines)
    assert cli(*shlex.split(command[0])[1:]).returncode == 2


def test_other_data_replace_the_specs(cli, tmp_path):
    (tmp_path / "new.csv").write_text("k,n\n3,17\n")
    assert cli("export", "rate", "--to", "numpyro", "--data", "new.csv", "-o", "out").returncode == 0
    assert "dist.Binomial(17, theta), obs=3.0" in (tmp_path / "out" / "rate_numpyro.py").read_text()
