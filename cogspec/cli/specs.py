"""The commands that need only a spec."""

from pathlib import Path
from typing import Annotated

import typer

import cogspec
from cogspec.cli import options


def graph(
    spec: options.SpecArgument,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A .svg, .png, .pdf or .tex file.")] = None,
    data: options.DataOption = None,
    equations: Annotated[bool, typer.Option("--equations", help="Print the equations as LaTeX.")] = False,
) -> None:
    """Draw the plate diagram with its equations."""
    model = cogspec.load(spec)
    if equations:
        print(model.equations())
    elif output is None:
        raise cogspec.InputError("name the file to write, as in -o model.svg")
    if output:
        model.save_diagram(output, data)


def list_gallery() -> None:
    """Show the gallery. `cogspec run NAME` fits an entry from any folder."""
    from cogspec.gallery import entries

    specs = entries()
    width = max(len(spec.stem) for spec in specs)
    print("\n".join(f"{spec.stem:{width}}  {spec.title}" for spec in specs))


def new(
    name: Annotated[str, typer.Argument(help="The new spec is NAME.yaml.")],
    source: Annotated[str, typer.Option("--from", metavar="GALLERY_ID", help="The model to start from.")] = "rate",
) -> None:
    """Start a spec, with its data, from a gallery model."""
    from cogspec.gallery import start_from

    written = start_from(source, name, Path())
    print("\n".join(f"wrote {path}" for path in written))
    print(f"next: cogspec run {written[0]}")


def schema(
    output: Annotated[Path | None, typer.Option("--output", "-o", help="By default, standard output.")] = None,
) -> None:
    """Write the JSON Schema of a spec, for completion in editors."""
    import json

    from cogspec.analysis.store import writing
    from cogspec.spec.json_schema import json_schema

    if output is None:
        options.print_json(json_schema())
    else:
        with writing(output):
            output.write_text(json.dumps(json_schema(), indent=1) + "\n", "utf-8")
