"""Writes the tutorial's raw files, in the layout of a PsychoPy export: python docs/tutorial/simulate.py

The design and parameter values are made up. No value comes from a real data set.
"""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

SEED = 1
COLOURS = ["red", "green", "blue"]
COLUMNS = ["block", "word", "ink", "key_resp.keys", "key_resp.corr", "key_resp.rt", "participant", "frameRate"]


def session(rng: Generator) -> Iterator[dict[str, object]]:
    """The row of the instruction screen, then 4 practice and 60 main Stroop trials."""
    alpha, delta = rng.normal(-0.5, 0.15), rng.normal(0.12, 0.06)
    yield {}
    for block, trials in [("practice", 4), ("main", 60)]:
        for incongruent in rng.permutation([0, 1] * (trials // 2)):
            ink, other, _ = rng.permutation(COLOURS)
            outcome = rng.choice(["correct", "error", "lapse"], p=[0.94, 0.04, 0.02])
            rt = round(rng.lognormal(alpha + delta * incongruent, 0.2), 4)
            yield {
                "block": block,
                "word": other if incongruent else ink,
                "ink": ink,
                "key_resp.keys": {"correct": ink[0], "error": other[0], "lapse": "None"}[outcome],
                "key_resp.corr": int(outcome == "correct"),
                "key_resp.rt": "None" if outcome == "lapse" else rt,
            }


def main() -> None:
    rng, folder = np.random.default_rng(SEED), Path(__file__).with_name("raw")
    folder.mkdir(exist_ok=True)
    for number in range(1, 13):
        participant = f"p{number:02}"
        with (folder / f"{participant}_stroop_simulated.csv").open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.DictWriter(file, fieldnames=COLUMNS, lineterminator="\n")
            writer.writeheader()
            writer.writerows({**row, "participant": participant, "frameRate": 60} for row in session(rng))


if __name__ == "__main__":
    main()
