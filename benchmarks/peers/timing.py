"""Runs one tool on one model as a whole process, and describes what happened."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from peers.suite import HERE, Case

PEERS = ("jags", "stan", "pymc", "numpyro")
EXPERT = "jags-pooled"
OWN = {"cogspec": ["--no-report"], "cogspec-pymc": ["--no-report", "--backend", "pymc"], "cogspec-report": []}


def has_cache(tool: str) -> bool:
    return not tool.startswith("jags")


def environment(cache: Path) -> dict[str, str]:
    """Sends every compile cache to one folder. JAX's is off by default, and is switched on for NumPyro's benefit."""
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return inherited | {
        "PYTHONPATH": str(HERE.parent),
        "PYTENSOR_FLAGS": f"base_compiledir={cache / 'pytensor'}",
        **{name: str(cache / name) for name in ("COGSPEC_CACHE_DIR", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME")},
    }


@dataclass(frozen=True)
class Entrant:
    """A model with its prepared data, and a tool to time on it."""

    case: Case
    tool: str
    folder: Path
    data_file: str
    expert_folder: Path | None

    @property
    def cache(self) -> Path:
        return self.folder / self.tool / "cache"

    @property
    def is_warm(self) -> bool:
        return not has_cache(self.tool) or (self.cache / "filled").exists()

    def command(self, seed: int) -> list:
        if self.tool in OWN:
            data = ["--data", self.data_file] if self.data_file else []
            run = [Path(sys.executable).with_name("cogspec"), "run", self.case.spec, *data, *OWN[self.tool]]
            return [*run, "--json", "--out", "results", "--seed", str(seed)]
        arguments = [self.tool, self.case.name, self.folder / "trials.pickle"]
        if self.tool == EXPERT:
            arguments = ["jags", self.case.name, self.folder / "pooled.pickle", "--expert-folder", self.expert_folder]
        return [sys.executable, "-m", "peers.fit", *arguments, "--cache", self.cache, "--seed", str(seed)]

    def time(self, seed: int, is_first: bool, limit: float, patience: float, must_warm: bool) -> dict:
        """Stops the tool at `patience` seconds, or with `must_warm` only once it has also filled its cache."""
        scratch = self.folder / self.tool / "run"
        for folder in (scratch, self.cache) if is_first else (scratch,):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
        verdict, variables = scratch / "verdict.json", environment(self.cache)
        if self.tool == "numpyro":
            variables |= {
                "JAX_COMPILATION_CACHE_DIR": str(self.cache),
                "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
            }

        def should_stop(seconds: float) -> bool:
            return seconds > limit or (seconds > patience and (verdict.exists() or not must_warm))

        status, record = _watch(self.command(seed), scratch, variables, should_stop)
        if self.tool in OWN and status in (0, 3):
            record |= _own_verdict(json.loads((scratch / "stdout").read_text()), self.case)
        elif verdict.exists():
            record |= json.loads(verdict.read_text())
        if "converged" in record and self.cache.exists():
            (self.cache / "filled").touch()
        shutil.rmtree(scratch / "results", ignore_errors=True)
        if status is None:
            has_had_its_chance = record["seconds"] > limit and "converged" in record
            return record | {"status": "unconverged" if has_had_its_chance else "stopped"}
        if status not in (0, 3):
            return record | {"status": "failed", "error": (scratch / "stderr").read_text()[-600:]}
        return record | {"status": "converged" if record["converged"] else "unconverged"}


def _watch(command: list, folder: Path, variables: dict, should_stop) -> tuple[int | None, dict]:
    """The exit status is None for a stopped process. Memory is the peak of the largest single process."""
    with (folder / "stdout").open("w") as stdout, (folder / "stderr").open("w") as stderr:
        began, ended, stopped = time.perf_counter(), threading.Event(), threading.Event()
        process = subprocess.Popen(command, cwd=folder, env=variables, stdout=stdout, stderr=stderr, process_group=0)

    def kill() -> None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    def guard() -> None:
        while not ended.wait(0.1):
            if should_stop(time.perf_counter() - began):
                stopped.set()
                kill()

    threading.Thread(target=guard, daemon=True).start()
    try:
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
    finally:
        ended.set()
        kill()
    process.returncode = os.waitstatus_to_exitcode(status)
    record = {"seconds": seconds, "cpu_seconds": usage.ru_utime + usage.ru_stime, "megabytes": usage.ru_maxrss / 1024}
    return None if stopped.is_set() else process.returncode, record


def _own_verdict(output: dict, case: Case) -> dict:
    parameters, sizes = {}, []
    for element, row in output["parameters"].items():
        name = element.split("[")[0]
        if name in case.judged.split() and row.get("mean") is not None:
            parameters.setdefault(name, []).append([row["mean"], row["sd"], row["ess_bulk"]])
            sizes += [row["ess_bulk"], row["ess_tail"]]
    return {"converged": output["converged"], "ess": min(sizes, default=0), "parameters": parameters}
