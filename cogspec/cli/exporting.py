"""The command that writes a model for another library."""

from pathlib import Path
from typing import Annotated

import typer

import cogspec
from cogspec.cli import options


def export(
    spec: options.SpecArgument,
    to: Annotated[str, typer.Option(help="pymc or numpyro.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A .py file or a folder; by default the current folder.")
    ] = None,
    data: options.DataOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Write a PyMC or NumPyro script, with its data, that runs without cogspec."""
    written = cogspec.export(spec, to, out, data=data, force=force)
    print(f"Wrote {written.script} and {written.data}", *written.omissions, sep="\n")
