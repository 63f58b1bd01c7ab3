"""The accuracy and the cost of Bayes factors, marginal likelihoods and LOO.

python benchmarks/evidence.py references REFERENCES DATA [--backend NAME] [--seed N] [--each] [--only NAME...]
python benchmarks/evidence.py loo [--trials N]

REFERENCES is a folder of JSON files that are named after gallery models, and DATA holds the files that they name.
Marginal likelihoods are compared in total; with --each, every subject is also fitted on its own. The exit status is 1
if a figure is missing or more than 3% off.
"""

import argparse
import json
import math
import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import cogspec

TOLERANCE = 0.03
MANY_TRIALS = """
plates: {subject: , trial: {rows: true, within: subject, inputs: [x]}}
nodes:
  mu: {dist: "Normal(0, sd=1)"}
  shift: {plates: [subject], dist: "Normal(mu, sd=1)"}
  slope: {dist: "Normal(0, sd=2)"}
  y: {plates: [trial], dist: "Bernoulli(logit=shift + slope * x)", observed: true}
"""

type Figure = tuple[str, float, float | None, float | None]
"""A name, the reference's logarithm, and ours with its error."""


def timed_fit(name: str, data: Any, **settings: Any) -> tuple[cogspec.Fit, str]:
    marks = [(time.monotonic(), time.process_time())]

    def progress(message: str) -> None:
        if message.startswith("testing hypotheses: 1 of"):
            marks.append((time.monotonic(), time.process_time()))

    fit = cogspec.load(name).fit(data, progress=progress, **settings)
    wall, cpu = np.diff([*marks, (time.monotonic(), time.process_time())], axis=0).T
    tests = f"; {len(fit.hypotheses)} tests {wall[1]:.1f} s ({cpu[1]:.1f} CPU)" if fit.hypotheses else ""
    return fit, f"fit {wall[0]:.1f} s ({cpu[0]:.1f} CPU){tests}"


def bayes_factors(fit: cogspec.Fit, reference: dict[str, Any]) -> Iterator[Figure]:
    """A reference's test is ours at the same level, with the same restriction if there is a choice."""
    for key, entry in reference.get("bayes_factors", {}).items():
        level, alternative = key.partition("[")[2], entry["compares"].partition(" over ")[2]
        tests = {name: found for name, found in fit.hypotheses.items() if name.partition("[")[2] == level}
        name = max(tests, key=lambda name: (tests[name]["h1"] == alternative, tests[name]["h1"] is None))
        yield f"{name} BF10", -math.log(entry["value"]), tests[name]["log_bf10"], tests[name]["error"]


def marginal(name: str, fit: cogspec.Fit, truth: float) -> Figure:
    try:
        return name, truth, *fit.log_marginal_likelihood()
    except cogspec.InputError:
        return name, truth, None, None


def each_subject(name: str, file: Path, truths: dict[str, float], **settings: Any) -> Iterator[Figure]:
    table = pd.read_csv(file)
    for label, truth in truths.items():
        columns = dict(zip(("subject", "modality"), label.split(","), strict=False))
        rows = table[(table[list(columns)] == pd.Series(columns)).all(axis=1)]
        yield marginal(f"marginal likelihood[{label}]", cogspec.load(name).fit(rows, **settings), truth)


def references(arguments: argparse.Namespace) -> bool:
    gaps, settings = [], {"backend": arguments.backend, "seed": arguments.seed}
    for path in sorted(arguments.references.glob("*.json")):
        reference = json.loads(path.read_text())
        # The others set two models against each other, and follow from those models' marginal likelihoods.
        is_tested = any(key.startswith("BF0") for key in reference.get("bayes_factors", {}))
        truths = reference.get("log_marginal_likelihood", {})
        if not (is_tested or truths) or (arguments.only and path.stem not in arguments.only):
            continue
        file = arguments.data / reference["data"]["file"] if "file" in reference["data"] else None
        fit, times = timed_fit(path.stem, file, **settings)
        print(f"{path.stem}: {times}", flush=True)
        figures = list(bayes_factors(fit, reference))
        if truths and file:
            figures.append(marginal("marginal likelihood", fit, sum(truths.values())))
            figures += each_subject(path.stem, file, truths, **settings) if arguments.each else []
        for name, truth, found, error in figures:
            gaps.append(math.inf if found is None else abs(math.expm1(found - truth)))
            shown = "missing" if found is None else f"{found:10.4f} ± {error:.4f}  off by {gaps[-1]:.1%}"
            print(f"  log {name:34} {truth:10.4f} {shown}", flush=True)
    print(f"{len(gaps)} figures; the median is off by {np.median(gaps):.2%} and the worst by {max(gaps):.2%}")
    return max(gaps) <= TOLERANCE


def loo(arguments: argparse.Namespace) -> bool:
    """Every trial has its own predictor, so no two likelihoods are the same."""
    rng, count = np.random.default_rng(0), arguments.trials
    subject, x = rng.integers(20, size=count), rng.standard_normal(count)
    y = rng.logistic(size=count) < rng.standard_normal(20)[subject] + x
    fit = cogspec.loads(MANY_TRIALS).fit(pd.DataFrame({"subject": subject, "x": x, "y": y.astype(int)}))
    began = time.monotonic(), time.process_time()
    print(fit.loo())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    print(
        f"{count:,} simulated trials, {fit.stats['lp'].size:,} draws: LOO took {time.monotonic() - began[0]:.0f} s "
        f"({time.process_time() - began[1]:.0f} CPU), and the process, fit included, peaked at {peak:.2f} GB"
    )
    return peak < 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    own = commands.add_parser("references")
    own.add_argument("references", type=Path)
    own.add_argument("data", type=Path)
    own.add_argument("--backend")
    own.add_argument("--seed", type=int)
    own.add_argument("--each", action="store_true")
    own.add_argument("--only", nargs="+")
    own.set_defaults(run=references)
    own = commands.add_parser("loo")
    own.add_argument("--trials", type=int, default=200_000)
    own.set_defaults(run=loo)
    arguments = parser.parse_args()
    sys.exit(not arguments.run(arguments))


if __name__ == "__main__":
    main()
