"""What a report adds to a run, for the main gallery model and for 1,000 simulated subjects.

python benchmarks/report.py [FOLDER]

The reports are left in the folder, if one is named. Each is timed in a new process, imports included, from a saved fit
whose summary has been computed, as it has when `run` writes the report.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import cogspec

MANY_SUBJECTS = """
name: Retention in 1,000 simulated subjects, with a check of their attention
plates: {subject: {size: 1000}, lag: {labels: [1, 2, 4, 7, 12, 21, 35, 59, 99, 200]}}
nodes:
  mu_alpha: {dist: "Normal(0, sd=1)"}
  mu_beta: {dist: "Normal(0, sd=1)"}
  phi: {dist: "Beta(1, 1)"}
  alpha: {plates: [subject], dist: "Normal(mu_alpha, sd=0.2)"}
  beta: {plates: [subject], dist: "Normal(mu_beta, sd=0.6)"}
  z: {plates: [subject], dist: Bernoulli(phi)}
  k: {plates: [subject, lag], dist: "Binomial(n=18, logit=beta - alpha * log(lag / 16))", observed: true}
  passed: {plates: [subject], dist: "Binomial(n=6, p=0.5 if z else 0.95)", observed: true}
"""
TIMED = """
import sys, time, cogspec
fit = cogspec.open_results(sys.argv[1])
fit.rows
wall, cpu = time.perf_counter(), time.process_time()
path = fit.save_report(sys.argv[1] + "/report.html")
print(f"{time.perf_counter() - wall:.2f} s, {time.process_time() - cpu:.2f} CPU s, {path.stat().st_size / 1e6:.2f} MB")
"""


def main(folder: Path) -> None:
    many = cogspec.loads(MANY_SUBJECTS)
    data = many.simulate(values={"mu_alpha": 0.7, "mu_beta": 0, "phi": 0.1}).data
    fits = {"retention_hier": cogspec.load("retention_hier").fit(), "many_subjects": many.fit(data, draws=1000)}
    for name, fit in fits.items():
        saved = fit.save(folder / name)
        for _ in range(3):
            print(f"{name:16}", end="", flush=True)
            subprocess.run([sys.executable, "-c", TIMED, str(saved)], check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
