"""The cost of a recovery study against the time that it spends sampling.

python benchmarks/recovery.py [SPEC] [--simulations N] [--seed N] [--workers N] [--out FOLDER]

The whole command runs in this process, from an empty compile cache, with its imports, tables and report. Sampling is
the time inside the backend's chains, warm-up included. With --workers, the command is then run again on that many
processes; the same seed gives the same chains, so its CPU time is held against the same sampling time. The exit status
is 1 if the cost is more than 1.3 times the sampling.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

TARGET = 1.3


class Clock:
    def __init__(self) -> None:
        self.wall = self.cpu = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        self.wall, self.cpu = self.wall + time.perf_counter() - wall, self.cpu + time.process_time() - cpu


def time_the_chains(clock: Clock) -> None:
    from cogspec.inference.windows import WindowedChains

    warm_up, extend = WindowedChains.__init__, WindowedChains.extend

    def timed_warm_up(*arguments: Any, **options: Any) -> None:
        with clock.running():
            warm_up(*arguments, **options)

    def timed_extend(chains: WindowedChains, draws: int) -> Iterator[Any]:
        with clock.running():
            pieces = list(extend(chains, draws))
        return iter(pieces)

    WindowedChains.__init__, WindowedChains.extend = timed_warm_up, timed_extend


def programs_in(cache: Path) -> int:
    return sum(path.is_file() for path in cache.rglob("*"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("spec", nargs="?", default="retention_hier")
    parser.add_argument("--simulations", default="200")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--workers")
    parser.add_argument("--out", type=Path, help="a new folder in which to keep the study")
    options = parser.parse_args()
    words = ["recover", options.spec, "--simulations", options.simulations, "--seed", options.seed]
    if options.out and options.out.exists():
        parser.error(f"{options.out} exists, and a resumed study has nothing to time")

    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"COGSPEC_CACHE_DIR": str(Path(scratch, "cache")), "OPENBLAS_NUM_THREADS": "1"}
        sys.argv[1:] = [*words, "--workers", "1", "--out", str(options.out or Path(scratch, "study"))]
        whole, sampling = Clock(), Clock()
        with whole.running(), suppress(SystemExit):
            from cogspec import cli

            time_the_chains(sampling)
            cli.main()
        print(f"\n{'':24}{'wall s':>8}{'CPU s':>8}{'programs':>10}")
        print(f"{'sampling':24}{sampling.wall:8.1f}{sampling.cpu:8.1f}")
        print(f"{'command, 1 worker':24}{whole.wall:8.1f}{whole.cpu:8.1f}{programs_in(Path(scratch, 'cache')):10}")
        ratios = [whole.cpu / sampling.cpu]
        print(f"{'ratio':24}{whole.wall / sampling.wall:8.2f}{ratios[0]:8.2f}")

        if options.workers:
            os.environ["COGSPEC_CACHE_DIR"] = str(cache := Path(scratch, "other cache"))
            command = [sys.executable, "-c", "from cogspec.cli import main; main()", *words, "--workers"]
            began = time.perf_counter()
            subprocess.run([*command, options.workers, "--out", Path(scratch, "other")], capture_output=True)
            wall, used = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
            cpu, label = used.ru_utime + used.ru_stime, f"command, {options.workers} workers"
            ratios.append(cpu / sampling.cpu)
            print(f"{label:24}{wall:8.1f}{cpu:8.1f}{programs_in(cache):10}")
            print(f"{'ratio':24}{wall / sampling.wall:8.2f}{ratios[1]:8.2f}")
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
