"""Whether imported BUGS models have the posterior that JAGS gives them.

python benchmarks/bugs_agreement.py CASES [--only NAME...] [--seconds N]

CASES is a folder such as bugs_cases.py builds. A case is NAME.bug with its data in NAME.R, and optionally:
  NAME.txt        the data to import in place of NAME.R, such as a WinBUGS list
  NAME.jags.bug   the same model for JAGS, where NAME.bug needs WinBUGS; NAME.jags.R likewise
  NAME.json       `judged` nodes; `starts` for JAGS, or "fit" to start at the spec's draws; `sorted` to compare the
                  judged nodes in order of size; a `reference` posterior, to use if JAGS mixes too slowly,
                  and the nodes that are `renamed` in it; the CPU `seconds` for JAGS

For each cell, the two runs' chances of falling below three quantiles are compared, within their Monte Carlo errors.
Each model's threshold gives one false alarm in a thousand. The exit status is 1 if any model differs.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import NormalDist

import numpy as np
from bugs_jags import CHAINS, jags_draws

import cogspec
from cogspec.bugs.naming import legal
from cogspec.bugs.parser import parse_model
from cogspec.inference.diagnostics import ess_of_mean, mixing

FALSE_ALARMS = 0.001
LEAST_ESS = 100
MOST_RHAT = 1.05
MOST_CELLS = 150
"""Larger nodes are not monitored."""
UNMIXED = "nothing (too little mixing)"


def spec_draws(fit: cogspec.Fit, name: str, plates: list[str]) -> dict[tuple[int, ...], np.ndarray]:
    """By BUGS's indices, as (chain, draw)."""
    dataset, values = fit.dataset, fit.cells(legal(name)).values
    domain, levels = dataset.domain(legal(name)), dataset.layout.levels
    if plate := dataset.graph.nodes[legal(name)].level_of:
        values = levels[plate].numbers[values.astype(int)]
    indices = [levels[plate].numbers[domain.coordinates[plate]].astype(int).tolist() for plate in plates]
    return dict(
        zip(zip(*indices, strict=True) if plates else [()], values.reshape(domain.size, CHAINS, -1), strict=True)
    )


def as_array(cells: dict[tuple[int, ...], np.ndarray], chain: int) -> np.ndarray:
    array = np.full(np.max(list(cells), axis=0).astype(int), np.nan)
    for cell, draws in cells.items():
        array[tuple(index - 1 for index in cell)] = draws[chain, -1]
    return array


def has_mixed(draws: np.ndarray) -> bool:
    found = mixing(draws[None])
    return not (found.rhat[0] > MOST_RHAT or found.ess_bulk[0] < LEAST_ESS)


def share_below(draws: np.ndarray, cut: float) -> tuple[float, float]:
    """With the effective number of draws behind it."""
    below = (draws <= cut).astype(float)
    return below.mean(), np.fmin(ess_of_mean((below if np.ptp(below) else draws)[None])[0], draws.size)


def gaps_from_jags(ours: np.ndarray, theirs: np.ndarray) -> list[float]:
    # JAGS writes six digits, which matters where many draws are close to one value.
    gaps, ours = [], np.char.mod("%.6g", ours).astype(float)
    for cut in np.unique(np.quantile(np.append(ours, theirs), [0.1, 0.5, 0.9], method="lower")):
        (p, m), (q, n) = share_below(ours, cut), share_below(theirs, cut)
        pooled = (p * m + q * n) / (m + n)
        gaps.append(abs(p - q) / np.sqrt(pooled * (1 - pooled) * (1 / m + 1 / n)) if p != q else 0.0)
    return gaps


def gaps_from_reference(ours: np.ndarray, figures: dict) -> list[float]:
    """In the mean, or where that does not exist, in the median."""
    if figures["mean"] is None:
        share, count = share_below(ours, figures["q50"])
        return [abs(share - 0.5) / np.sqrt(0.25 / count + 0.25 / (figures["ess"] or np.inf))]
    error = np.hypot(ours.std() / np.sqrt(ess_of_mean(ours[None])[0]), figures["mcse_mean"])
    return [abs(ours.mean() - figures["mean"]) / error]


def reference_figures(settings: dict, name: str, cells: list[tuple[int, ...]]) -> dict[tuple[int, ...], dict]:
    """A reference lists a node's cells in order, so they can be matched if there are as many."""
    parameters = json.loads(Path(settings["reference"]).read_text())["parameters"] if "reference" in settings else {}
    spellings = settings.get("renamed", {}).get(name, name).split()
    own = [figures for key, figures in parameters.items() if key.partition("[")[0] in spellings]
    return dict(zip(sorted(cells, key=lambda cell: cell[::-1]), own, strict=True)) if len(own) == len(cells) else {}


def compared(model: Path, seconds: float) -> str:
    def companion(*suffixes: str) -> Path:
        return next((path for suffix in suffixes if (path := model.with_suffix(suffix)).exists()), model)

    settings = json.loads(path.read_text()) if (path := model.with_suffix(".json")).exists() else {}
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        try:
            imported = cogspec.import_bugs(model, companion(".txt", ".R"), Path(folder, "spec.yaml"))
        except cogspec.InputError as error:
            problem = error.problems[0]
            return f"refused: line {problem.position and problem.position.line}: {problem.message}"
        took = time.process_time() - began
        spec = cogspec.load(imported.spec)
        spec.check()
        fit = spec.fit(chains=CHAINS)
    defined = dict.fromkeys(each.target.name for each in parse_model(model.read_text(), model.name).model)
    small = [n for n in defined if legal(n) in imported.indices and fit.dataset.domain(legal(n)).size <= MOST_CELLS]
    names = settings.get("judged", small)
    ours = {name: spec_draws(fit, name, imported.indices[legal(name)]) for name in names}
    starts = [settings.get("starts", {})] * CHAINS
    if settings.get("starts") == "fit":
        free = [name for name in small if (node := fit.dataset.graph.nodes[legal(name)]).dist and not node.is_observed]
        cells = {name: spec_draws(fit, name, imported.indices[legal(name)]) for name in free}
        starts = [{name: as_array(own, chain) for name, own in cells.items()} for chain in range(CHAINS)]
    theirs = jags_draws(
        companion(".jags.bug"), companion(".jags.R", ".R"), starts, names, settings.get("seconds", seconds)
    )
    if settings.get("sorted"):
        ours = {name: {(): own} for name, own in zip(names, np.sort([ours[n][()] for n in names], axis=0), strict=True)}
        theirs = dict(zip(names, np.sort([theirs[name] for name in names], axis=0), strict=True))
    state = "" if fit.converged else ", the spec's run did not converge"
    return f"{verdict(ours, theirs, settings)}; import {took:.2f} CPU s{state}"


def verdict(ours: dict, theirs: dict, settings: dict) -> str:
    gaps, counts = [], dict.fromkeys(["JAGS", "the reference", UNMIXED], 0)
    mixed = {element: has_mixed(draws) for element, draws in theirs.items()}
    # One slow parameter biases those that depend on it, however well they seem to mix.
    is_sound = all(mixed.values())
    for name, cells in ours.items():
        figures = {} if is_sound else reference_figures(settings, name, list(cells))
        for cell, draws in cells.items():
            element = f"{name}[{','.join(map(str, cell))}]" if cell else name
            element = element if element in theirs else name
            other = theirs.get(element)
            if other is None or (np.ptp(draws) == np.ptp(other) == 0 and np.isclose(draws[0, 0], other[0, 0], 1e-5)):
                continue
            if not has_mixed(draws) or not (mixed[element] or cell in figures):
                counts[UNMIXED] += 1
            elif cell in figures:
                counts["the reference"] += 1
                gaps += [(gap, element) for gap in gaps_from_reference(draws, figures[cell])]
            else:
                counts["JAGS"] += 1
                gaps += [(gap, element) for gap in gaps_from_jags(draws, other)]
    cells = ", ".join(f"{count} against {source}" for source, count in counts.items() if count)
    if counts[UNMIXED] > sum(counts.values()) / 2:
        return f"undecided: cells {cells}"
    (gap, element), limit = max(gaps), NormalDist().inv_cdf(1 - FALSE_ALARMS / 2 / len(gaps))
    return (
        f"{'matches' if gap < limit else 'DIFFERS'}: cells {cells}; largest z {gap:.1f} ({element}), limit {limit:.1f}"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--seconds", type=float, default=6, help="CPU seconds of JAGS for each model, at most")
    options, differs = parser.parse_args(), False
    models = sorted(path.stem for path in options.cases.glob("*.bug") if not path.stem.endswith(".jags"))
    for name in options.only or models:
        try:
            outcome = compared(options.cases / f"{name}.bug", options.seconds)
        except (RuntimeError, cogspec.InputError) as error:
            outcome = f"failed: {error}"
        differs |= outcome.startswith(("DIFFERS", "failed"))
        print(f"{name}: {outcome}", flush=True)
    return int(differs)


if __name__ == "__main__":
    sys.exit(main())
