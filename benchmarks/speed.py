"""Times cogspec beside JAGS, Stan, PyMC and NumPyro: whole-process seconds to a converged summary.

    python benchmarks/speed.py results/speed.jsonl --data-folder DATA
    python benchmarks/speed.py results/speed.jsonl --table

Each run is appended to the results file as it ends, and runs that the file already holds are skipped. JAGS must be on
the PATH, and CMDSTAN must name CmdStan's folder. Every tool gets four chains and the cores that this process has.
"""

import argparse
import itertools
import json
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

from peers import tables
from peers.suite import CASES, GROUPS, Case
from peers.timing import EXPERT, OWN, PEERS, Entrant, environment, has_cache

RUNS = ("first", "repeat")


def parse() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("results", type=path, help="a JSON-lines file; data and caches go in a folder of the same name beside it")
    add("--table", action="store_true", help="print the results as Markdown and run nothing")
    add("--data-folder", type=path, help="holds the real data, under the file names in peers/suite.py")
    add("--expert-folder", type=path, help=f"holds JAGS texts that pool trials, for the tool {EXPERT}")
    add(
        "--models",
        nargs="+",
        choices=[*GROUPS, *CASES],
        default=list(GROUPS),
        metavar="MODEL",
        help="or small, large, trials",
    )
    add("--tools", nargs="+", choices=tables.TOOLS, default=["cogspec", "numpyro", "pymc", "stan", "jags", EXPERT])
    add("--runs", nargs="+", choices=RUNS, default=RUNS, help="with empty caches, or with full ones and another seed")
    add("--seeds", type=int, default=3, help="how many (default 3)")
    add("--size", type=float, default=1, help="multiplies the simulated trials")
    add("--limit", type=float, default=300, help="seconds after which any run is stopped (default 300)")
    add("--stop-at", type=float, default=math.inf, help="stop a peer at this multiple of the row's best time so far")
    add("--stop-after", type=float, default=10, help="but never before these seconds (default 10)")
    add("--again", action="store_true", help="replace the recorded runs of the chosen models and tools")
    options = parser.parse_args()
    options.models = [name for chosen in options.models for name in GROUPS.get(chosen, [chosen])]
    if not options.table:
        if not options.data_folder and any(CASES[name].file for name in options.models):
            parser.error("these models need --data-folder")
        if "stan" in options.tools and "CMDSTAN" not in os.environ:
            parser.error("set CMDSTAN to CmdStan's folder, or leave stan out of --tools")
        if "jags" in options.tools and not shutil.which("jags"):
            parser.error("put jags on the PATH, or leave it out of --tools")
    return options


def _key(record: dict) -> tuple:
    return tuple(record[field] for field in ("model", "size", "tool", "run", "seed"))


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.work = options, options.results.with_name(f"{options.results.stem}_work")
        lines = options.results.read_text().splitlines() if options.results.exists() else []
        self.records = {_key(record): record for record in map(json.loads, lines)}

    def python(self, *arguments: object) -> str:
        """In a process of its own, because a child's peak memory starts at its parent's."""
        command, variables = [sys.executable, *map(str, arguments)], environment(self.work / "setup")
        return subprocess.run(command, env=variables, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()

    def install(self) -> None:
        """Does what installing does once: Python's bytecode, and Stan's precompiled header."""
        (self.work / "setup").mkdir(parents=True, exist_ok=True)
        self.python(
            "-m", "compileall", "-q", *(Path(__file__).resolve().parent / name for name in ("peers", "../cogspec"))
        )
        self.python("-c", "import numpyro.infer, nutpie, pymc, cogspec_numpyro, cogspec_pymc")
        if "stan" in self.options.tools:
            self.python("-m", "peers.stan_engine", self.work / "setup")

    def patience(self, entry: dict) -> float:
        """JAGS sets no pace for first runs, where the others are compared among themselves."""
        if entry["tool"] in OWN:
            return math.inf
        run = entry["run"] if has_cache(entry["tool"]) else "first"
        row = tables.rows(list(self.records.values()), run).get((entry["model"], entry["size"]), {})
        rivals = ("cogspec", *(tables.COMPILING if run == "first" else PEERS))
        times = [row[tool].seconds for tool in rivals if tool in row and row[tool].status == "converged"]
        return max(self.options.stop_after, self.options.stop_at * min(times, default=math.inf))

    def entries(self, case: Case) -> list[dict]:
        options, found = self.options, {}
        for seed, run, tool in itertools.product(range(options.seeds), sorted(options.runs), options.tools):
            entry = {"model": case.name, "size": options.size if case.is_simulated else 1, "tool": tool, "seed": seed}
            entry["run"] = run if has_cache(tool) else "first"
            applies = tool != EXPERT or (case.has_expert and options.expert_folder)
            applies = applies and (tool in (*OWN, "stan") or not case.only_stan)
            if applies and (options.again or _key(entry) not in self.records):
                found[_key(entry)] = entry
        return list(found.values())

    def measure(self, case: Case) -> None:
        options, entries = self.options, self.entries(case)
        if not entries:
            return
        folder = self.work / f"{case.name}_{entries[0]['size']:g}"
        folder.mkdir(exist_ok=True)
        data_file = self.python("-m", "peers.prepare", case.name, options.data_folder, options.size, folder)
        for entry in entries:
            entrant = Entrant(case, entry["tool"], folder, data_file, options.expert_folder)
            is_first = entry["run"] == "first"
            if not is_first and not entrant.is_warm:
                entrant.time(0, True, options.limit, math.inf if entrant.tool in OWN else 0, must_warm=True)
            must_warm = is_first and has_cache(entrant.tool) and "repeat" in options.runs
            seed = 2 * entry["seed"] + (not is_first)
            self.add(entry | entrant.time(seed, is_first, options.limit, self.patience(entry), must_warm))

    def add(self, record: dict) -> None:
        self.records[_key(record)] = record
        with self.options.results.open("a") as results:
            print(json.dumps(record), file=results)
        progress = "{model} {tool} {run} seed {seed}: {status}, {seconds:.1f} s ({cpu_seconds:.1f} CPU)"
        print(progress.format(**record), record.get("error", ""), file=sys.stderr)


def main() -> None:
    options = parse()
    benchmark = Benchmark(options)
    if not options.table:
        benchmark.install()
        for name in options.models:
            benchmark.measure(CASES[name])
    print(tables.report([record for record in benchmark.records.values() if record["model"] in options.models]))


if __name__ == "__main__":
    main()
