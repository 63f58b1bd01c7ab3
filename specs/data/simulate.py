"""Writes every *_simulated.csv beside this file: python specs/data/simulate.py

All designs and parameter values here are made up. No value comes from a real data set.
"""

import csv
import math
from collections.abc import Callable, Iterator
from itertools import combinations, product
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

type Row = dict[str, object]
type Rows = Iterator[Row]
type Floats = NDArray[np.float64]

SEED = 1


def normal_cdf(x: float) -> float:
    return 0.5 * math.erfc(-x / math.sqrt(2))


def similarity(rng: Generator, distance: float) -> float:
    """A noisy rating, redrawn until it lies on the scale from 0 to 1."""
    while not 0 < (rating := round(rng.normal(math.exp(-distance), 0.06), 3)) < 1:
        pass
    return rating


def gaussian(rng: Generator) -> Rows:
    for observation in range(1, 21):
        yield {"observation": observation, "x": round(rng.normal(5, 1.5), 2)}


def correlation(rng: Generator) -> Rows:
    r = -0.6
    for person in range(1, 31):
        slowness, noise = rng.normal(size=2)
        iq = 100 + 15 * (r * slowness + math.sqrt(1 - r**2) * noise)
        yield {"person": f"P{person}", "response_time": round(0.9 + 0.2 * slowness, 2), "iq": round(iq)}


def change_point(rng: Generator) -> Rows:
    for time in range(1, 201):
        yield {"time": time, "count": round(rng.normal(40 if time <= 120 else 30, 6), 2)}


def conjunction(rng: Generator) -> Rows:
    for subject in range(1, 13):
        beta = normal_cdf(rng.normal(0.6, 0.5))
        for item in range(1, 21):
            p_a, p_b = np.sort(rng.uniform(0.1, 0.9, size=2)).round(2)
            p_ab = round(rng.normal(beta * p_a + (1 - beta) * p_b, 1000**-0.5), 3)
            yield {"subject": f"S{subject}", "item": f"Q{item}", "p_a": p_a, "p_b": p_b, "p_ab": p_ab}


def reasoning(rng: Generator) -> Rows:
    trials = 40
    for (condition, mu_d, mu_c), subject in product([("induction", 1.0, -0.3), ("deduction", 1.6, 0.1)], range(1, 16)):
        d, c = rng.normal(mu_d, 0.7), rng.normal(mu_c, 0.4)
        yield {
            "condition": condition,
            "subject": f"{condition[0].upper()}{subject}",
            "hits": rng.binomial(trials, normal_cdf(d / 2 - c)),
            "false_alarms": rng.binomial(trials, normal_cdf(-d / 2 - c)),
            "signal_trials": trials,
            "noise_trials": trials,
        }


def size_angle(rng: Generator) -> Rows:
    points = {
        f"size{size}_angle{angle}": rng.normal([0.7 * size, 0.45 * angle], 0.05)
        for size, angle in product([1, 2], [1, 2, 3])
    }
    for subject, (a, b) in product(range(1, 7), combinations(points, 2)):
        rating = similarity(rng, np.abs(points[a] - points[b]).sum())
        yield {"subject": f"S{subject}", "stimulus_a": a, "stimulus_b": b, "similarity": rating}


def colours(rng: Generator) -> Rows:
    """Six hues on a circle, whose red-green axis shrinks for subjects with deficient vision."""
    names = ["Red", "Orange", "Yellow", "Green", "Blue", "Purple"]
    hues = dict(zip(names, np.radians([0, 55, 110, 180, 250, 305]), strict=True))
    groups = [("N", "normal", 5, 0.6), ("CD", "deficient", 4, 0.25)]
    for prefix, vision, subjects, red_green in groups:
        points = {name: np.array([red_green * math.cos(hue), 0.6 * math.sin(hue)]) for name, hue in hues.items()}
        for subject, (a, b) in product(range(1, subjects + 1), combinations(names, 2)):
            yield {
                "subject": f"{prefix}{subject}",
                "vision": vision,
                "known_group": vision if subject <= 3 else "",
                "colour_a": a,
                "colour_b": b,
                "similarity": similarity(rng, float(np.linalg.norm(points[a] - points[b], ord=1.8))),
            }


# How strongly each cue goes with a city's size. The simulated person searches them in this order.
CUE_STRENGTHS = {"airport": 3.0, "cathedral": 2.0, "university": 1.2, "harbour": 0.6, "castle": 0.0}


def draw_cities(rng: Generator) -> dict[str, tuple[int, NDArray[np.int64]]]:
    """Each city's population and cues."""
    strengths = np.array(list(CUE_STRENGTHS.values()))
    return {
        f"City{number}": (round(300_000 * math.exp(0.6 * size)), rng.binomial(1, 1 / (1 + np.exp(-strengths * size))))
        for number, size in enumerate(rng.normal(size=20), start=1)
    }


def cities(rng: Generator) -> Rows:
    for city, (population, cues) in draw_cities(rng).items():
        for cue, present in zip(CUE_STRENGTHS, cues, strict=True):
            yield {"city": city, "population": population, "cue": cue, "present": present}


def city_pairs(rng: Generator) -> Rows:
    # Every file starts from the same seed, so these are the cities of the cities file.
    cues = {city: present for city, (_, present) in draw_cities(rng).items()}
    gamma = 0.9
    for pair, (first, second) in enumerate(combinations(cues, 2), start=1):
        pick = next((difference for difference in cues[first] - cues[second] if difference), 0)
        chose_first = rng.binomial(1, 0.5 + pick * (gamma - 0.5))
        yield {"pair": pair, "first": first, "second": second, "chose_first": chose_first}


def give_n(rng: Generator) -> Rows:
    """Two children at each knower level."""
    numbers = np.arange(1, 16)
    base = 1 / numbers + 0.4 * (numbers == 15)
    v = 20.0
    for child, largest_known in enumerate([0, 1, 2, 3, 4, 15] * 2, start=1):
        for trial, asked in enumerate(rng.permutation([1, 2, 3, 4, 5, 8] * 4), start=1):
            weight = base * np.where(numbers > largest_known, 1, np.where(numbers == asked, v, 1 / v))
            given = rng.choice(numbers, p=weight / weight.sum())
            yield {"child": f"C{child}", "trial": trial, "asked": asked, "given": given}


def recall_probabilities(retention_times: Floats) -> Floats:
    """The SIMPLE model, with a threshold that falls with the length of the list."""
    c, s, threshold = 12, 8, 0.7 - 0.005 * len(retention_times)
    ages = np.log(retention_times)
    eta = np.exp(-c * np.abs(ages[:, None] - ages))
    discriminability = eta / eta.sum(axis=1, keepdims=True)
    return (1 / (1 + np.exp(-s * (discriminability - threshold)))).sum(axis=1)


def word_lists(designs: list[tuple[int, int]], recall: Callable[[int, float], object]) -> Rows:
    trials, delay = 500, 12.0
    for length, seconds in designs:
        times = delay + seconds * np.arange(length, dtype=np.float64)[::-1]
        for position, (time, theta) in enumerate(zip(times, recall_probabilities(times), strict=True), start=1):
            yield {
                "condition": f"{length}-{seconds}",
                "list_length": length,
                "seconds_per_item": seconds,
                "position": position,
                "retention_time": round(time),
                "recalled": recall(trials, theta),
                "trials": trials,
            }


def free_recall(rng: Generator) -> Rows:
    return word_lists([(8, 2), (12, 2), (18, 1)], rng.binomial)


def free_recall_new_lists(_: Generator) -> Rows:
    return word_lists([(8, 1), (24, 1)], lambda trials, theta: "")


def seasons(rng: Generator) -> Rows:
    for (season, mean), subject in product([("winter", 0.2), ("summer", 0.1)], range(1, 31)):
        yield {"subject": f"S{subject}", "season": season, "gain": round(rng.normal(mean, 0.2), 2)}


def priming(rng: Generator) -> Rows:
    trials = 80
    for subject in range(1, 25):
        phi, alpha = rng.normal(0.5, 0.35), rng.normal(0.2, 0.35)
        for condition, probit in [("neither", phi), ("both", phi + alpha)]:
            correct = rng.binomial(trials, normal_cdf(probit))
            yield {"subject": f"S{subject}", "condition": condition, "correct": correct, "trials": trials}


def card_sorting(rng: Generator) -> Rows:
    for (group, mean), child in product([("control", 0.6), ("adhd", 0.4)], range(1, 17)):
        cards = rng.integers(70, 121)
        correct = rng.binomial(cards, normal_cdf(rng.normal(mean, 0.4)))
        yield {"group": group, "child": f"{group[0].upper()}{child}", "correct": correct, "cards": cards}


def lexical_decision(rng: Generator) -> Rows:
    for subject in range(1, 9):
        drift, boundary, shift = rng.normal([3.0, 0.9, 0.3], [0.7, 0.2, 0.05])
        for trial, rt in enumerate(shift + rng.wald(boundary / drift, boundary**2, size=100), start=1):
            yield {"subject": f"S{subject}", "trial": trial, "rt": round(rt, 3)}


def durations(rng: Generator) -> Rows:
    """Logistic observers, each tested on durations that span their own function, as a staircase would find."""
    standard = 500
    for subject in "ABCDEF":
        alpha, auditory_beta = rng.normal(0, 25), rng.uniform(25, 70)
        for modality, beta in [("auditory", auditory_beta), ("visual", 1.3 * auditory_beta)]:
            stimuli = (standard + alpha + beta * np.linspace(-3, 3, 10)).round().astype(int)
            for trial, stimulus in enumerate(rng.permutation(np.tile(stimuli, 12)), start=1):
                yield {
                    "subject": subject,
                    "modality": modality,
                    "trial": trial,
                    "stimulus": stimulus,
                    "standard": standard,
                    "longer": rng.binomial(1, 1 / (1 + math.exp(-(stimulus - standard - alpha) / beta))),
                }


SIMULATORS: list[Callable[[Generator], Rows]] = [
    gaussian,
    correlation,
    change_point,
    conjunction,
    reasoning,
    size_angle,
    colours,
    cities,
    city_pairs,
    give_n,
    free_recall,
    free_recall_new_lists,
    seasons,
    priming,
    card_sorting,
    lexical_decision,
    durations,
]


def main() -> None:
    for simulate in SIMULATORS:
        rows = list(simulate(np.random.default_rng(SEED)))
        path = Path(__file__).with_name(f"{simulate.__name__}_simulated.csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, fieldnames=list(rows[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    main()
