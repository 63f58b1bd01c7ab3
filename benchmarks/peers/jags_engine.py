"""JAGS through its command line: one process a chain, kept alive so that more draws continue the chain."""

import re
import subprocess
from pathlib import Path

import numpy as np

from peers.suite import CHAINS, HERE, WARMUP

# JAGS reads a pipe in blocks, and acts on a command only once its block is full.
_PADDING = " " * 16384


def _r_dump(values: dict) -> str:
    lines = []
    for name, value in values.items():
        text = f"c({','.join(map(repr, np.ravel(value, order='F').tolist()))})".replace("'", '"')
        shaped = f"structure({text}, .Dim=c{np.shape(value)})" if np.ndim(value) > 1 else text
        lines.append(f'"{name}" <- {shaped if np.ndim(value) else text[2:-1]}\n')
    return "".join(lines)


def _starts(job, text: str) -> dict:
    """Of scalars, and of parameters that the text indexes by `i`, which always runs over the subjects."""
    starts = {}
    for name, value in job.case.starts.items():
        found = re.search(rf"\b{name}(\[i\])? ~", text)
        if found and (not found[1] or "S" in job.data):
            starts[name] = np.full(job.data["S"], value) if found[1] else value
    return starts


class Chains:
    def __init__(self, job):
        model = (job.expert_folder or HERE / "jags") / f"{job.case.model}.bug"
        text = model.read_text()
        self.names = [name for name in job.judged if re.search(rf"\b{name}\b", text)]
        if self.names != job.judged:
            # The expert mixture keeps both functions' parameters in two matrices.
            self.names += ["alpha", "beta"]
        Path("data.R").write_text(_r_dump(job.data))
        self.processes = []
        for chain in range(CHAINS):
            generator = {".RNG.name": "base::Mersenne-Twister", ".RNG.seed": 1 + CHAINS * job.seed + chain}
            Path(f"starts{chain}.R").write_text(_r_dump(_starts(job, text) | generator))
            self.processes.append(subprocess.Popen("jags", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        self.script = [
            f'model in "{model}"',
            'data in "data.R"',
            "compile, nchains(1)",
            'parameters in "starts{chain}.R"',
            "initialize",
            f"adapt {WARMUP // 2}",
            f"update {WARMUP // 2}",
        ]

    def extend(self, count, thin):
        script = self.script + [f"monitor {name}, thin({thin})" for name in self.names]
        script += [f"update {count}", 'coda *, stem("coda{chain}")', "pwd", _PADDING]
        self.script = [f"monitor clear {name}" for name in self.names]
        for chain, process in enumerate(self.processes):
            process.stdin.write("\n".join(script).replace("{chain}", str(chain)))
            process.stdin.flush()
        for process in self.processes:
            if not any(str(Path.cwd()) in line for line in process.stdout):
                raise RuntimeError("JAGS stopped early")
        owners = np.array([line.split()[0].split("[")[0] for line in Path("coda0index.txt").read_text().splitlines()])
        values = np.stack([np.loadtxt(f"coda{chain}chain1.txt", usecols=1) for chain in range(CHAINS)])
        values = values.reshape(CHAINS, len(owners), -1).swapaxes(1, 2)
        return {name: values[..., owners == name] for name in self.names}, 0.0

    def __del__(self):
        for process in self.processes:
            process.kill()
            process.wait()
