"""What the commands share."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

UNTRUSTWORTHY = 3

SpecArgument = Annotated[str, typer.Argument(metavar="SPEC", help="A YAML file, or a name from `cogspec list`.")]
ResultsArgument = Annotated[Path, typer.Argument(metavar="RESULTS", help="A folder that `cogspec run` wrote.")]
DataOption = Annotated[
    list[str] | None,
    typer.Option("--data", metavar="FILE", help="Replaces the spec's data; repeat it for each source."),
]
BackendOption = Annotated[str | None, typer.Option(help="numpyro (the default), pymc, or an installed plugin.")]
OutOption = Annotated[Path | None, typer.Option(help="The results folder; by default results/NAME. Never overwritten.")]
SeedOption = Annotated[int | None, typer.Option(help="The same seed gives the same draws; 0 by default.")]
ChainsOption = Annotated[int | None, typer.Option(help="The number of chains; 4 by default.")]
DrawsOption = Annotated[int | None, typer.Option(help="Exactly this many draws a chain; by default, until converged.")]
DeviceOption = Annotated[str | None, typer.Option(help="cpu (the default), or gpu with NumPyro.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]

_LOG_INTERVAL = 5.0


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=1, allow_nan=False), flush=True)


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """On a terminal, one line that is rewritten. In a log, a line for each stage and then one every few seconds."""
    is_terminal, began = sys.stderr.isatty(), time.monotonic()
    last_stage, last_time = "", began

    def show(message: str) -> None:
        nonlocal last_stage, last_time
        now, stage = time.monotonic(), message.partition(":")[0]
        if is_terminal:
            print(f"\r\033[K{now - began:5.1f} s  {message}", end="", file=sys.stderr, flush=True)
        elif stage != last_stage or now - last_time > _LOG_INTERVAL:
            print(message, file=sys.stderr, flush=True)
            last_stage, last_time = stage, now

    try:
        yield show
    finally:
        if is_terminal:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
