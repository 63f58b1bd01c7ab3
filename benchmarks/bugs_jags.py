"""Draws from JAGS for one case of bugs_agreement.py. They are kept, so that JAGS runs once for each model."""

import hashlib
import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from bugs_cases import r_dump

CHAINS = 4
KEPT = 2000
MOST_ITERATIONS = 20_000
_PILOT = 40


def _run(model: Path, data: Path, starts: list[dict], names: list[str], iterations: int) -> tuple[dict, float]:
    """Each element's draws as (chain, draw), and the CPU seconds. A quarter as many iterations again are burn-in."""
    began = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    with tempfile.TemporaryDirectory() as folder:
        script = [f'model in "{model.resolve()}"', f'data in "{data.resolve()}"', f"compile, nchains({CHAINS})"]
        for chain, own in enumerate(starts, start=1):
            generator = f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {chain}\n'
            Path(folder, f"{chain}.R").write_text(generator + r_dump(own))
            script.append(f'parameters in "{chain}.R", chain({chain})')
        script += ["initialize", f"adapt {iterations // 8}", f"update {iterations // 8}"]
        script += [f"monitor {name}, thin({max(1, iterations // KEPT)})" for name in names]
        Path(folder, "script").write_text("\n".join([*script, f"update {iterations}", "coda *", ""]))
        done = subprocess.run(["jags", "script"], cwd=folder, capture_output=True, text=True)
        if not Path(folder, "CODAindex.txt").exists():
            raise RuntimeError(f"JAGS failed: {' '.join(done.stderr.split())[:300]}")
        elements = [line.split()[0] for line in Path(folder, "CODAindex.txt").read_text().splitlines()]
        files = [Path(folder, f"CODAchain{chain + 1}.txt") for chain in range(CHAINS)]
        values = np.array([file.read_text().replace("NA", "nan").split()[1::2] for file in files], dtype=float)
    draws = dict(zip(elements, values.reshape(CHAINS, len(elements), -1).swapaxes(0, 1), strict=True))
    return draws, resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - began


def jags_draws(model: Path, data: Path, starts: list[dict], names: list[str], seconds: float) -> dict[str, np.ndarray]:
    """As many iterations as fit in about this many CPU seconds."""
    digest = hashlib.sha256(model.read_bytes() + data.read_bytes() + repr((names, seconds)).encode()).hexdigest()
    kept = model.parent / "jags" / f"{model.stem}-{digest[:12]}.npz"
    if not kept.exists():
        setup, pilot = (_run(model, data, starts, names[:1], count)[1] for count in (1, _PILOT))
        iterations = int(np.clip(seconds * _PILOT / max(pilot - setup, 1e-3), 200, MOST_ITERATIONS))
        kept.parent.mkdir(exist_ok=True)
        np.savez(kept, **_run(model, data, starts, names, iterations)[0])
    return dict(np.load(kept))
