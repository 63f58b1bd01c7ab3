"""Writes the data of the gallery models that are not from the book: python specs/data/simulate_tasks.py

All designs and parameter values here are made up. No value comes from a real data set.
"""

import math
from itertools import count, product
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator
from simulate import SEED, Rows, normal_cdf


def logistic(x: float) -> float:
    return 1 / (1 + math.exp(-x))


def mpt_correlated(rng: Generator) -> Rows:
    """Pair clustering. The three probit traits are storage, retrieval and the recall of single words."""
    mu, sigma = [0.1, 0.5, -0.2], np.array([0.5, 0.4, 0.4])
    correlations = np.array([[1, 0.3, 0.6], [0.3, 1, 0], [0.6, 0, 1]])
    for subject in range(1, 41):
        traits = rng.multivariate_normal(mu, correlations * np.outer(sigma, sigma), method="cholesky")
        c, r, u = map(normal_cdf, traits)
        counts = dict.fromkeys(["adjacent", "apart", "one", "neither"], 0)
        for _ in range(80):
            if rng.random() < c:
                counts["adjacent" if rng.random() < r else "neither"] += 1
            else:
                counts[["neither", "one", "apart"][rng.binomial(2, u)]] += 1
        yield {"subject": f"S{subject}", **counts}


def gcm(rng: Generator) -> Rows:
    """Eight rectangles in two categories that neither dimension separates alone."""
    points = np.array([[1, 2], [1, 3], [2, 1], [2, 4], [3, 1], [3, 4], [4, 2], [4, 3]])
    in_a = np.array([1, 1, 1, 0, 1, 0, 0, 0])
    trials = 40
    for subject, (c, w) in enumerate([(0.8, 0.5), (1.2, 0.8), (1.6, 0.3), (2.0, 0.6)], start=1):
        for stimulus, point in enumerate(points):
            similarities = np.exp(-c * np.abs(points - point) @ [w, 1 - w])
            yield {
                "subject": f"S{subject}",
                "stimulus": stimulus + 1,
                "height": point[0],
                "width": point[1],
                "category": "A" if in_a[stimulus] else "B",
                "chose_a": rng.binomial(trials, similarities @ in_a / similarities.sum()),
                "trials": trials,
            }


def irt_sparse(rng: Generator) -> Rows:
    """Each of 150 people answers 10 of 25 items."""
    difficulty, discrimination = rng.normal(0.3, 1, size=25), rng.lognormal(0.2, 0.3, size=25)
    for person, ability in enumerate(rng.normal(size=150), start=1):
        for item in np.sort(rng.choice(25, size=10, replace=False)):
            correct = rng.binomial(1, logistic(discrimination[item] * (ability - difficulty[item])))
            yield {"person": f"P{person}", "item": item + 1, "correct": correct}


def working_memory(rng: Generator) -> Rows:
    for (set_size, in_memory, kappa), _ in product([(1, 0.95, 16), (3, 0.8, 9), (6, 0.4, 7)], range(200)):
        error = rng.vonmises(0, kappa) if rng.random() < in_memory else rng.uniform(-math.pi, math.pi)
        yield {"set_size": set_size, "error_degrees": round(math.degrees(error), 1)}


def bart(rng: Generator) -> Rows:
    """One row for each chance to pump. A balloon ends when it is cashed in or bursts."""
    p_burst = 0.15
    for subject in range(1, 11):
        gamma, beta = rng.lognormal(-0.2, 0.3), rng.lognormal(0.2, 0.3)
        target = -gamma / math.log(1 - p_burst)
        for balloon in range(1, 31):
            for opportunity in count(1):
                pumped = rng.binomial(1, logistic(beta * (target - opportunity)))
                yield {
                    "subject": f"S{subject}",
                    "balloon": balloon,
                    "opportunity": opportunity,
                    "p_burst": p_burst,
                    "pumped": pumped,
                }
                if not pumped or rng.random() < p_burst:
                    break


def main() -> None:
    for simulate in [mpt_correlated, gcm, irt_sparse, working_memory, bart]:
        path = Path(__file__).with_name(f"{simulate.__name__}_simulated.csv")
        pd.DataFrame(simulate(np.random.default_rng(SEED))).to_csv(path, index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
