"""CmdStan through its command line: one process a chain. More draws continue from the last, with the adapted metric."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from peers.suite import CHAINS, HERE, WARMUP


def build(source: Path, folder: Path) -> Path:
    """The first build of all also makes the precompiled header, which conda-forge's CmdStan ships without."""
    cmdstan, executable = Path(os.environ["CMDSTAN"]), folder / source.stem
    if not executable.exists():
        compilers = [f"CXX={path}" for path in cmdstan.parent.glob("*-conda-*-c++")]
        shutil.copy(source, folder)
        command = ["make", "PRECOMPILED_HEADERS=true", "STANCFLAGS=--O1", *compilers, executable]
        subprocess.run(command, cwd=cmdstan, check=True)
    return executable


def _write(path: str, values: dict) -> None:
    Path(path).write_text(json.dumps(values, default=np.ndarray.tolist))


def _starts(job, text: str) -> dict:
    starts = {}
    for name, value in job.case.starts.items():
        size = re.search(rf"vector(?:<.*>)?\[(\w+)\] (?:\w+, )*{name}\b", text)
        starts[name] = np.full(int(job.data.get(size[1], size[1])), value) if size else value
    return starts


class Chains:
    def __init__(self, job):
        source = HERE / "stan" / f"{job.case.model}.stan"
        self.job, self.executable, self.round = job, build(source, job.cache), 0
        _write("data.json", job.data)
        for chain in range(CHAINS):
            _write(f"starts{chain}.json", _starts(job, source.read_text()))

    def _command(self, chain: int, count: int, thin: int) -> list:
        tuning = f"num_warmup={WARMUP} adapt delta={self.job.target_accept} save_metric=1"
        if self.round:
            adapted = json.loads(Path(f"round0chain{chain}_metric.json").read_text())
            # CmdStan refuses the text field in the metric file that it wrote itself.
            _write(f"metric{chain}.json", {"inv_metric": adapted["inv_metric"]})
            tuning = f"num_warmup=0 adapt engaged=0 algorithm=hmc stepsize={adapted['stepsize']}"
            tuning += f" metric_file=metric{chain}.json"
        arguments = (
            f"sample num_samples={count} thin={thin} {tuning} id={1 + chain + CHAINS * self.round} "
            f"random seed={self.job.seed} data file=data.json init=starts{chain}.json "
            f"output file=round{self.round}chain{chain}.csv refresh=0"
        )
        return [self.executable, *arguments.split()]

    def _read(self, chain: int) -> dict:
        with open(f"round{self.round}chain{chain}.csv") as output:
            header, *rows = (row for row in output if not row.startswith("#"))
        values, columns = np.loadtxt(rows, delimiter=","), header.strip().split(",")
        owners = np.array([column.split(".")[0] for column in columns])
        draws = {name: values[:, columns.index(name) if name in columns else owners == name] for name in set(owners)}
        _write(f"starts{chain}.json", {name: kept[-1] for name, kept in draws.items() if not name.endswith("__")})
        return draws

    def extend(self, count, thin):
        processes = [subprocess.Popen(self._command(chain, count, thin)) for chain in range(CHAINS)]
        if any(process.wait() for process in processes):
            raise RuntimeError("Stan stopped early")
        chains = [self._read(chain) for chain in range(CHAINS)]
        self.round += 1
        draws = {name: np.stack([chain[name] for chain in chains]) for name in self.job.judged}
        return draws, np.mean([chain["divergent__"] for chain in chains])


if __name__ == "__main__":
    build(HERE / "stan" / "rate.stan", Path(sys.argv[1]))
