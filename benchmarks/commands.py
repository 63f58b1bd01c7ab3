"""Whole-process times and peak memory of cogspec's own commands.

python benchmarks/commands.py quick
python benchmarks/commands.py growth
python benchmarks/commands.py gallery [--references FOLDER] [--backend NAME]

`gallery` fits every gallery model with an empty cache. If FOLDER holds reference/ and data/, it uses the real data
that each reference names, and otherwise the data that ship.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import cogspec
from cogspec import gallery
from cogspec.inference import starts
from cogspec.inference.backend import load_backend
from cogspec.passes.compiler import compile_model

COGSPEC = Path(sys.executable).with_name("cogspec")
# A child's peak memory starts from its parent's, so a small process starts each command and reports on it.
WATCH = """
import os, subprocess, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stderr=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - began, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status), file=sys.stderr)
"""
MIXTURE = """
plates:
  subject:
  trial: {rows: true, within: subject, inputs: [x]}
nodes:
  careless: {plates: [subject], dist: Bernoulli(0.2)}
  lapse: {plates: [trial], dist: Bernoulli(0.4 if careless else 0.02)}
  slope: {plates: [subject], dist: "Normal(1, sd=1)"}
  y: {plates: [trial], dist: Bernoulli(0.5 if lapse else logistic(slope * x)), observed: true}
"""


def timed(folder, *words):
    """Seconds, megabytes and standard output."""
    variables = os.environ | {"COGSPEC_CACHE_DIR": str(folder / "cache")}
    command = [sys.executable, "-c", WATCH, COGSPEC, *map(str, words)]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=True)
    seconds, megabytes, status = map(float, done.stderr.split()[-3:])
    assert status in (0, 3), f"cogspec {words} exited with {status:.0f}"
    return seconds, megabytes, done.stdout


def trials(subjects, each):
    rng, count = np.random.default_rng(0), subjects * each
    columns = {
        "subject": np.arange(count) // each,
        "x": rng.normal(size=count).round(6),
        "y": rng.integers(2, size=count),
    }
    return pd.DataFrame(columns)


def quick(folder, _):
    timed(folder, "run", "retention_hier", "--out", "fit", "--no-report")
    data = gallery.locate("retention_hier").parent / "data" / "retention.csv"
    for words in (
        ["--help"],
        ["list"],
        ["check", "retention_hier"],
        ["graph", "retention_hier", "-o", "model.svg"],
        ["graph", "sdt_expanded", "-o", "model.pdf"],
        ["simulate", "retention_hier"],
        ["predict", "fit", "--data", data],
        ["report", "fit"],
        ["run", "retention_hier"],
    ):
        seconds, megabytes, _ = zip(*(timed(folder, *words) for _ in range(3)), strict=True)
        shown = " ".join(Path(word).name for word in words)
        print(f"| `{shown}` | {statistics.median(seconds):.2f} | {max(megabytes):.0f} |", flush=True)


def growth(folder, _):
    plain = MIXTURE.replace("0.5 if lapse else ", "")
    (folder / "plain.yaml").write_text("\n".join(line for line in plain.splitlines() if "careless" not in line))
    for each in (100, 1000, 10_000):
        trials(1000, each).to_csv(folder / "trials.csv", index=False)
        seconds, megabytes, _ = timed(folder, "check", "plain.yaml", "--data", "trials.csv")
        print(f"| `check`, {1000 * each:,} rows | {seconds:.1f} s | {megabytes:.0f} MB |", flush=True)
    for subjects, each in ((100, 200), (1000, 200), (100, 2000)):
        compiled = compile_model(cogspec.loads(MIXTURE).bind(trials(subjects, each)))
        density = load_backend("numpyro").compile(compiled.program).density(compiled.program.tuning)
        position = starts.jittered(compiled, 1, np.random.default_rng(0))[0]
        density(position)
        began = time.perf_counter()
        for _ in range(200):
            density(position)
        print(f"| a gradient, {subjects:,} subjects by {each:,} trials | {(time.perf_counter() - began) * 5:.2f} ms |")


def whole_gallery(folder, options):
    for spec in gallery.entries():
        words = ["run", spec.stem, "--json", "--no-report", "--backend", options.backend]
        if options.references and (reference := options.references / "reference" / f"{spec.stem}.json").exists():
            for file in np.atleast_1d(json.loads(reference.read_bytes())["data"].get("file", [])):
                words += ["--data", options.references.resolve() / "data" / file]
        own = folder / spec.stem
        own.mkdir()
        seconds, megabytes, printed = timed(own, *words)
        verdict = json.loads(printed)["verdict"].partition(":")[0].lower()
        print(f"| `{spec.stem}` | {seconds:.1f} | {megabytes:.0f} | {verdict} |", flush=True)


if __name__ == "__main__":
    parts = {"quick": quick, "growth": growth, "gallery": whole_gallery}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--references", type=Path)
    parser.add_argument("--backend", default="numpyro")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[arguments.part](Path(scratch), arguments)
