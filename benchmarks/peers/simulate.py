"""Writes the simulated data: `python -m peers.simulate FOLDER [--size 0.5]`, from benchmarks/.

The size multiplies the trials a subject. The subjects and their true parameters stay the same.
"""

import argparse
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit


def large_trials(rng: np.random.Generator, size: float) -> dict:
    alpha, beta = rng.normal(5, 25, 1000), np.abs(rng.normal(70, 15, 1000))
    subject = np.repeat(np.arange(1000), round(1000 * size))
    stimulus = rng.uniform(250, 750, subject.size).round(3)
    longer = rng.binomial(1, expit((stimulus - 500 - alpha[subject]) / beta[subject]))
    return {"subject": subject + 1, "stimulus": stimulus, "standard": 500, "longer": longer}


def large_mixture(rng: np.random.Generator, size: float) -> dict:
    slope = rng.binomial(1, 0.8, 500) * rng.normal(1.2, 0.35, 500)
    subject = np.repeat(np.arange(500), round(200 * size))
    evidence = rng.normal(0, 1, subject.size).round(5)
    return {"subject": subject + 1, "evidence": evidence, "choice": rng.binomial(1, expit(slope[subject] * evidence))}


def large_irt(rng: np.random.Generator, size: float) -> dict:
    ability, difficulty, discrimination = rng.normal(0, 1, 5000), rng.normal(-0.3, 1, 500), rng.lognormal(0, 0.3, 500)
    asked = rng.random((5000, 500)).argsort(axis=1)[:, : round(40 * size)]
    person, item = np.repeat(np.arange(5000), asked.shape[1]), asked.ravel()
    correct = rng.binomial(1, expit(discrimination[item] * (ability[person] - difficulty[item])))
    return {"person": person + 1, "item": item + 1, "correct": correct}


def _gallery_simulators():
    sys.path.append(str(Path(__file__).resolve().parents[2] / "specs" / "data"))
    return import_module("simulate_trials")


def rescorla_wagner(rng: np.random.Generator, size: float) -> list:
    return list(_gallery_simulators().bandit(rng, subjects=50, trials=round(200 * size)))


def diffusion_hier(rng: np.random.Generator, size: float) -> list:
    return list(_gallery_simulators().diffusion(rng, subjects=30, trials=round(100 * size)))


GENERATORS = {own.__name__: own for own in (large_trials, large_mixture, large_irt, rescorla_wagner, diffusion_hier)}


def write(model: str, folder: Path, size: float) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{model}_simulated.csv"
    pd.DataFrame(GENERATORS[model](np.random.default_rng(0), size)).to_csv(path, index=False)
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size", type=float, default=1)
    options = parser.parse_args()
    for name in GENERATORS:
        print(write(name, options.folder, options.size))
