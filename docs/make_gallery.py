"""Writes docs/gallery.md and its diagrams from specs/. Run it after changing a spec or the drawing code."""

import re
from pathlib import Path

import numpy as np

from cogspec.data.binding import bind
from cogspec.render.diagram import save_diagram
from cogspec.spec.loader import Spec, load_file

DOCS = Path(__file__).parent

_INTRODUCTION = """\
# Model gallery

These models ship with cogspec, in `specs/`. [Diagrams](diagrams.md) explains the notation.
`python docs/make_gallery.py` writes this page and its figures.
"""


def gallery_specs() -> list[Spec]:
    return [load_file(path) for path in sorted((DOCS.parent / "specs").glob("*.yaml"))]


def page(specs: list[Spec]) -> str:
    contents = "\n".join(f"| [`{spec.stem}`](#{spec.stem}) | {_prose(spec.title)} |" for spec in specs)
    return "\n".join([_INTRODUCTION, f"| spec | model |\n|---|---|\n{contents}\n", *map(_section, specs)])


def _section(spec: Spec) -> str:
    description, reference = spec.document.description, spec.document.reference
    paragraphs = [
        f"## {spec.stem}",
        f"**{_prose(spec.title)}** ([spec](../specs/{spec.stem}.yaml))",
        description and _prose(description),
        reference and f"Source: {_prose(reference)}",
        f"![Plate diagram and equations of {spec.stem}](gallery/{spec.stem}.svg)",
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _prose(text: str) -> str:
    return re.sub(r"[\\*<\[|$]", r"\\\g<0>", " ".join(text.split()))


def main() -> None:
    specs, folder = gallery_specs(), DOCS / "gallery"
    folder.mkdir(exist_ok=True)
    for stale in folder.glob("*.svg"):
        stale.unlink()
    for spec in specs:
        dataset = bind(spec)
        partly_observed = [name for name, found in dataset.observed.items() if np.isnan(found.values).any()]
        stochastic = [name for name in partly_observed if dataset.graph.nodes[name].dist]
        save_diagram(dataset.graph, folder / f"{spec.stem}.svg", stochastic)
    (DOCS / "gallery.md").write_text(page(specs), encoding="utf-8")


if __name__ == "__main__":
    main()
