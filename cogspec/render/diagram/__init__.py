"""Plate diagrams with their equations, drawn from the model alone."""

from collections.abc import Collection
from pathlib import Path

from cogspec.errors import InputError
from cogspec.model.graph import Graph
from cogspec.render.diagram.pdf import to_pdf
from cogspec.render.diagram.picture import Picture, draw
from cogspec.render.diagram.svg import to_svg
from cogspec.render.diagram.tikz import to_tikz
from cogspec.render.equations import equations_latex, symbol_latex

__all__ = ["diagram_svg", "equations_latex", "save_diagram", "symbol_latex"]


def diagram_svg(graph: Graph, partly_observed: Collection[str] = (), equations: bool = True) -> str:
    """A self-contained `<svg>` element. The nodes named in `partly_observed` get the lighter shading."""
    return to_svg(draw(graph, partly_observed, equations))


def save_diagram(graph: Graph, path: str | Path, partly_observed: Collection[str] = (), equations: bool = True) -> None:
    """Write the diagram in the format that the suffix names: .svg, .png, .pdf, or .tex for standalone TikZ."""
    path = Path(path)
    if (write := _WRITERS.get(path.suffix.lower())) is None:
        raise InputError(f"cannot tell a diagram's format from {path.name}", hint=f"end it in {', '.join(_WRITERS)}")
    content = write(draw(graph, partly_observed, equations))
    try:
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _to_png(picture: Picture) -> bytes:
    from cogspec.render.diagram.png import to_png

    return to_png(picture)


_WRITERS = {
    ".svg": lambda picture: to_svg(picture).encode(),
    ".png": _to_png,
    ".pdf": to_pdf,
    ".tex": lambda picture: to_tikz(picture).encode(),
}
