"""The conformance suite passes the real backends, and names the fault of each wrong one."""

import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from cogspec.conformance import cases, chains, check_backend, densities
from cogspec.conformance.outcome import attempt
from cogspec.inference.backend import load_backend
from cogspec.ir.core import ancestry, variable
from cogspec.ir.primitives import NUMPY
from cogspec.ir.ranges import ANYTHING


def failures(backend, *groups):
    return {each.name: str(each) for each in check_backend(backend, groups) if each.error}


def test_every_primitive_has_a_case():
    names = (*cases.ELEMENTWISE, *cases.STRUCTURAL)
    sizes = {name: densities.ordinary_point(name).shape for name in names}
    outputs = [densities.case_output(name, variable("x", sizes[name], ANYTHING)) for name in names]
    assert set(NUMPY) <= {op.name for op in ancestry(outputs)}


def test_numpyro_passes_from_the_command_line():
    done = subprocess.run([sys.executable, "-m", "cogspec.conformance", "numpyro"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(f"ok      {group}: " in done.stdout for group in ("densities", "chains", "posteriors"))


def test_pymc_passes_the_checks_of_chains():
    assert not failures(load_backend("pymc"), "chains")


@pytest.fixture
def example(monkeypatch):
    pytest.importorskip("blackjax")
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples" / "cogspec-blackjax")
    import cogspec_blackjax

    return cogspec_blackjax


def test_the_example_passes_the_checks_of_densities_and_chains(example):
    assert not failures(example.BlackJAXBackend(), "densities", "chains")


def test_a_wrong_vocabulary_fails_the_cases_of_its_wrong_words(example, monkeypatch):
    wrong = {
        "log1p": "jnp.log(1 + {0})",
        "softplus": "jnp.log1p(jnp.exp({0}))",
        "stop": "{0}",
        "sin": "jnp.sin({0}.astype('float32')).astype(float)",
        "cumsum": "{0}.cumsum(axis=-1)",
        "amax": "jnp.where({0} == {0}.max(axis=0), {0}, 0).sum(axis=0)",
    }
    monkeypatch.setattr(example, "VOCABULARY", example.VOCABULARY | wrong)
    found = failures(example.BlackJAXBackend(), "densities")
    assert {f"densities: {name}" for name in ("log1p", "softplus", "stop", "sin", "cumsum", "amax of a tie")} <= set(
        found
    )
    assert "densities: amax" not in found and "densities: exp" not in found
    assert "the value at 1e-20 is 0, not 1e-20" in found["densities: log1p"]


def test_a_missing_word_fails_its_own_case(example, monkeypatch):
    monkeypatch.delitem(example.VOCABULARY, "i0e")
    checks = dict(densities.checks(example.BlackJAXBackend()))
    assert "KeyError: 'i0e'" in str(attempt("", checks["i0e"]))
    assert attempt("", checks["erfc"]).error is None


@pytest.fixture(scope="module")
def spoiled():
    """Makes a backend that is NumPyro's, but for one method of its engines."""

    def backend(**methods):
        def compile(program, device="cpu"):
            engine = load_backend("numpyro").compile(program, device)
            own = {name: lambda *given, m=method: m(engine, program, *given) for name, method in methods.items()}
            return SimpleNamespace(**{"density": engine.density, "start": engine.start} | own)

        return SimpleNamespace(compile=compile)

    return backend


def editing(**edits):
    def start(engine, program, positions, setup):
        real = engine.start(positions, setup)

        def extend(draws):
            for piece in real.extend(draws):
                yield replace(piece, **{name: edit(getattr(piece, name)) for name, edit in edits.items()})

        return SimpleNamespace(extend=extend)

    return start


WRONG_STARTS = {
    "seeds": lambda engine, _, positions, setup: engine.start(positions, replace(setup, seed=7)),
    "a start for each chain": lambda engine, _, positions, setup: engine.start(np.abs(positions), setup),
    "tuned means and variances": lambda engine, program, positions, setup: engine.start(
        positions, replace(setup, tuning=program.tuning)
    ),
    "log densities in a trace": editing(log_density=np.negative),
    "NaN as zero density": editing(diverging=np.zeros_like),
    "the shapes of a trace": editing(steps=lambda steps: steps[:1]),
    "extending": lambda engine, _, positions, setup: SimpleNamespace(
        extend=lambda draws: engine.start(positions, setup).extend(draws)
    ),
}


@pytest.mark.parametrize("check", WRONG_STARTS)
def test_wrong_chains_fail_the_check_of_their_fault(spoiled, check):
    outcomes = (attempt(name, run) for name, run in chains.checks(spoiled(start=WRONG_STARTS[check])))
    assert next(outcome for outcome in outcomes if outcome.name == check).error


def test_draws_that_are_a_little_too_wide_fail(spoiled):
    found = failures(spoiled(start=editing(positions=lambda positions: 1.15 * positions)), "posteriors")
    assert "the variance of x" in found["posteriors: a summed-out node"]


def test_a_density_that_ignores_held_sites_or_tuning_fails(spoiled):
    untuned = spoiled(density=lambda engine, program, _: engine.density(program.tuning))
    assert set(failures(untuned, "densities")) == {"densities: tuning"}

    def unheld(engine, program, tuning):
        real = engine.density(tuning)
        return lambda position: real(np.append(position[: program.free_size], [2.0, 3.0, 0.0, 0.0]))

    assert set(failures(spoiled(density=unheld), "densities")) == {"densities: held sites"}


def test_compiling_for_each_tuning_fails(spoiled):
    def density(engine, program, tuning):
        finished = time.process_time() + 0.1
        while time.process_time() < finished:
            pass
        return engine.density(tuning)

    checks = dict(densities.checks(spoiled(density=density)))
    assert "seems to compile again" in str(attempt("", checks["tuning without a compile"]))


def test_a_backend_that_raises_is_reported_once_a_check():
    found = failures(SimpleNamespace(compile=lambda *_: 1 / 0), "densities", "chains", "posteriors")
    assert len(found) == 5 and all("ZeroDivisionError" in line for line in found.values())
