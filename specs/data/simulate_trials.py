"""Writes the data of the learning, choice and diffusion models: python specs/data/simulate_trials.py

All designs and parameter values here are made up. No value comes from a real data set.
"""

import math
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator
from simulate import SEED, Rows, normal_cdf
from simulate_tasks import logistic

ARMS = ("left", "right")
_TICK = 1e-4


def diffuse(rng: Generator, drift: float, boundary: float, shift: float) -> tuple[int, float]:
    """A random walk from the middle in small steps: whether it ends at the upper bound, and when."""
    path = np.zeros(1)
    while not (is_out := np.abs(path) >= boundary / 2).any():
        path = np.append(path, path[-1] + np.cumsum(rng.normal(drift * _TICK, math.sqrt(_TICK), 5000)))
    end = int(np.argmax(is_out))
    return int(path[end] > 0), round(shift + end * _TICK, 3)


def bandit(rng: Generator, subjects: int = 20, trials: int = 100, is_timed: bool = False) -> Rows:
    """Each arm's chance of paying wanders between 0.2 and 0.8."""
    for subject in range(1, subjects + 1):
        alpha, beta = normal_cdf(rng.normal(-0.5, 0.4)), rng.lognormal(1.3, 0.3)
        boundary, shift = rng.lognormal(0.4, 0.2), rng.lognormal(-1.2, 0.2)
        values, chances = [0.5, 0.5], rng.permutation([0.25, 0.75])
        for _ in range(trials):
            lead = beta * (values[1] - values[0])
            arm, rt = diffuse(rng, lead, boundary, shift) if is_timed else (rng.binomial(1, logistic(lead)), None)
            reward = rng.binomial(1, chances[arm])
            row = {"subject": f"S{subject}", "p_left": chances[0], "p_right": chances[1], "choice": ARMS[arm]}
            yield row | {"reward": reward} | ({"rt": rt} if is_timed else {})
            values[arm] += alpha * (reward - values[arm])
            chances = np.clip(chances + rng.normal(0, 0.04, 2), 0.2, 0.8).round(2)


def timed_bandit(rng: Generator) -> Rows:
    return bandit(rng, subjects=12, trials=80, is_timed=True)


def reversal(rng: Generator) -> Rows:
    for subject in range(1, 21):
        rates, beta = [normal_cdf(rng.normal(mu, 0.3)) for mu in (-0.5, 0.3)], rng.lognormal(0.8, 0.3)
        values, first = [0.0, 0.0], rng.integers(2)
        for trial in range(100):
            better, arm = (first + trial // 25) % 2, rng.binomial(1, logistic(beta * (values[1] - values[0])))
            won = rng.binomial(1, 0.8 if arm == better else 0.2)
            yield {"subject": f"S{subject}", "better": ARMS[better], "choice": ARMS[arm], "won": won}
            values[arm] += rates[won] * (2 * won - 1 - values[arm])


def discounting(rng: Generator) -> Rows:
    for subject in range(1, 21):
        k, beta = rng.lognormal(-4.2, 0.9), rng.lognormal(-1.4, 0.3)
        for now, later, delay in product([10, 20, 30, 45], [50, 70, 100], [7, 30, 90, 180, 365]):
            chose_later = rng.binomial(1, logistic(beta * (later / (1 + k * delay) - now)))
            row = {"amount_now": now, "amount_later": later, "delay": delay, "chose_later": chose_later}
            yield {"subject": f"S{subject}", **row}


def gambles(rng: Generator) -> Rows:
    """Mixed gambles against nothing, and gambles with no loss against a sure gain."""
    mixed = [(gain, gain * ratio, 0) for gain, ratio in product([2, 4, 6, 8, 10, 12], np.arange(1, 9) / 4)]
    gains = [(gain, 0, gain * share / 10) for gain, share in product([4, 10, 16, 24, 30], [1, 2, 3, 4, 5, 6])]
    for subject in range(1, 21):
        rho, aversion, beta = rng.lognormal([-0.2, 0.4, 0.4], [0.15, 0.3, 0.3])
        for gain, loss, sure in mixed + gains:
            gambled = rng.binomial(1, logistic(beta * ((gain**rho - aversion * loss**rho) / 2 - sure**rho)))
            yield {"subject": f"S{subject}", "gain": gain, "loss": loss, "sure": sure, "gambled": gambled}


def diffusion(rng: Generator, subjects: int = 12, trials: int = 40) -> Rows:
    for subject in range(1, subjects + 1):
        drift, effect = rng.normal([1.2, 0.8], [0.4, 0.25])
        boundary, shift = rng.lognormal(0.4, 0.2), rng.lognormal(-1.2, 0.2)
        for (condition, side), _ in product([("hard", -0.5), ("easy", 0.5)], range(trials)):
            correct, rt = diffuse(rng, drift + side * effect, boundary, shift)
            yield {"subject": f"S{subject}", "condition": condition, "correct": correct, "rt": rt}


def attention(rng: Generator) -> Rows:
    """An engaged subject stays so with probability 0.95, and a lapsed one with 0.85."""
    for subject in range(1, 9):
        beta, is_engaged = rng.lognormal(1.1, 0.2), True
        for strength in rng.choice([0.25, 0.5, 1, 2], 120):
            is_engaged = rng.random() < (0.95 if is_engaged else 0.15)
            correct = rng.binomial(1, logistic(beta * strength * is_engaged))
            yield {"subject": f"S{subject}", "strength": strength, "correct": correct, "was_engaged": int(is_engaged)}


def main() -> None:
    for simulate in [bandit, timed_bandit, reversal, discounting, gambles, diffusion, attention]:
        path = Path(__file__).with_name(f"{simulate.__name__}_simulated.csv")
        pd.DataFrame(simulate(np.random.default_rng(SEED))).to_csv(path, index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
