import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from cogspec.errors import InputError
from cogspec.model.resolve import build_graph
from cogspec.render.diagram import diagram_svg, equations_latex, save_diagram
from cogspec.render.diagram.typeset import typeset
from cogspec.spec.loader import load_file, load_text

ROOT = Path(__file__).parent.parent
SVG = "{http://www.w3.org/2000/svg}"
RETENTION = ROOT / "specs" / "retention_hier.yaml"
AWKWARD = r"""
name: <script>alert(1)</script> & $5
plates:
  a_b: {labels: ['<b>&$_\', '=1+1', '50% #{x}~^ "q"', é Ж 中 β], index: '</svg>'}
nodes:
  my_rate: {plates: [a_b], deterministic: {'<b>&$_\': 1, '=1+1': 2, '50% #{x}~^ "q"': 3, é Ж 中 β: 4}}
  a: {label: '\input{secret}', dist: Exponential(rate=1)}
  b: {label: 'x$ \immediate\write18{touch made} $', dist: Exponential(rate=1)}
  c: {label: '^^5cinput secret', dist: Exponential(rate=1)}
  d: {label: '</title><script>&amp;', dist: Exponential(rate=1)}
  e: {label: "[x]\n", dist: Exponential(rate=1)}
  f: {label: '\hat{\boldsymbol\mu}_\mathrm{max}^2', plates: [a_b], dist: Exponential(rate=a + b + c + d + e^2)}
  größe: {deterministic: f^2, plates: [a_b]}
"""


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


def run(*command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=60)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done


def compile_latex(path):
    return run("pdflatex", "-halt-on-error", "-interaction=nonstopmode", path.name, folder=path.parent).stdout


def node_frames(svg):
    """For each node's name: whether it is round, its grey level, and whether it has a second border."""
    elements = list(ElementTree.fromstring(svg))
    return {
        frame[0].text: (float(frame.get("rx")) > 0, int(frame.get("fill")[1:3], 16), following.tag == SVG + "rect")
        for frame, following in zip(elements, elements[1:], strict=False)
        if frame.tag == SVG + "rect" and len(frame)
    }


def test_shapes_shading_and_borders_follow_the_book():
    frames = node_frames(diagram_svg(build_graph(load_file(RETENTION)), partly_observed=["recalled"]))
    assert {name for name, (is_round, _, _) in frames.items() if not is_round} == {"n", "recalled"}
    assert {name for name, (_, _, is_double) in frames.items() if is_double} == {"theta", "sigma_alpha", "sigma_beta"}
    assert frames["t"][1] == frames["n"][1] < frames["recalled"][1] < frames["alpha"][1] == 255


@pytest.mark.parametrize(
    ("expression", "is_round"),
    [("k + 1", False), ("x > 0", False), ("k if x > 0.5 else 2", False), ("k / 2", True), ("k * x", True)],
)
def test_a_deterministic_node_is_square_if_it_is_always_whole(expression, is_round):
    text = f"nodes: {{k: {{dist: Poisson(1)}}, x: {{dist: HalfCauchy(1)}}, y: {{deterministic: {expression}}}}}"
    assert node_frames(diagram_svg(build_graph(load_text(text))))["y"][0] == is_round


def test_svg_is_self_contained_and_keeps_text_as_text():
    root = ElementTree.fromstring(diagram_svg(build_graph(load_text(AWKWARD))))
    tags = {element.tag.removeprefix(SVG) for element in root.iter()}
    assert tags == {"svg", "title", "defs", "path", "rect", "g", "use", "polyline", "polygon"}
    assert root.find(SVG + "title").text == "<script>alert(1)</script> & $5"
    assert {use.get("href") for use in root.iter(SVG + "use")} == {"#" + p.get("id") for p in root.iter(SVG + "path")}


def test_equations_can_be_left_out():
    graph = build_graph(load_text("nodes: {x: {dist: Poisson(1)}}"))
    assert "Poisson" in diagram_svg(graph)
    assert "Poisson" not in diagram_svg(graph, equations=False)


def test_another_process_draws_the_same_figure_without_importing_matplotlib(tmp_path):
    script = (
        "import sys, pathlib; from cogspec.model.resolve import build_graph; from cogspec.spec.loader import load_file;"
        "from cogspec.render.diagram import save_diagram;"
        "save_diagram(build_graph(load_file(pathlib.Path(sys.argv[1]))), sys.argv[2]);"
        "assert 'matplotlib' not in sys.modules"
    )
    command = [sys.executable, "-c", script, RETENTION, tmp_path / "figure.svg"]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": "12345"})
    assert (tmp_path / "figure.svg").read_text(encoding="utf-8") == diagram_svg(build_graph(load_file(RETENTION)))


@pytest.mark.parametrize(("name", "message"), [("figure.jpg", r"\.svg, \.png"), ("absent/figure.svg", "cannot write")])
def test_bad_paths_are_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        save_diagram(build_graph(load_text("nodes: {x: {dist: Poisson(1)}}")), tmp_path / name)


@needs("pdftoppm")
def test_poppler_draws_the_pdf_as_the_png_looks(tmp_path):
    graph = build_graph(load_file(RETENTION))
    save_diagram(graph, tmp_path / "figure.pdf")
    save_diagram(graph, tmp_path / "figure.PNG")
    assert run("pdftoppm", "-r", "300", "-gray", "-singlefile", "figure.pdf", "page", folder=tmp_path).stderr == ""
    with Image.open(tmp_path / "figure.PNG") as png, Image.open(tmp_path / "page.pgm") as page:
        assert png.size == pytest.approx(page.size, abs=2)
        coarse = [np.asarray(image.resize((200, 120), Image.Resampling.BOX)).ravel() for image in (png, page)]
    assert np.corrcoef(coarse)[0, 1] > 0.95


@needs("pdflatex", "pdftotext")
def test_tikz_compiles_and_prints_awkward_labels_as_text(tmp_path):
    (tmp_path / "secret.tex").write_text("CONTENTS")
    save_diagram(build_graph(load_text(AWKWARD)), tmp_path / "figure.tex")
    assert "secret.tex" not in compile_latex(tmp_path / "figure.tex")
    printed = run("pdftotext", "-raw", "figure.pdf", "-", folder=tmp_path).stdout.replace(" ", "")
    assert all(text in printed for text in (r"\input{secret}", "<b>&", "=1+1", "[U+4E2D]"))
    assert "CONTENTS" not in printed and not (tmp_path / "made").exists()


@needs("pdflatex")
def test_tex_sets_every_gallery_equation_about_as_wide_as_the_built_in_typesetter(tmp_path):
    blocks = [equations_latex(build_graph(load_file(path))) for path in sorted((ROOT / "specs").glob("*.yaml"))]
    boxes = "\n".join(rf"\sbox0{{${block}$}}\typeout{{WIDTH \the\wd0}}" for block in blocks)
    document = rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{boxes}\end{{document}}"
    (tmp_path / "all.tex").write_text(document, encoding="utf-8")
    widths = [float(width) for width in re.findall(r"WIDTH ([0-9.]+)pt", compile_latex(tmp_path / "all.tex"))]
    assert [10 * typeset(block).width for block in blocks] == pytest.approx(widths, rel=0.05)


def test_the_gallery_page_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "make_gallery.py"))
    specs, advice = generator["gallery_specs"](), "run python docs/make_gallery.py"
    assert (ROOT / "docs" / "gallery.md").read_text(encoding="utf-8") == generator["page"](specs), advice
    figures = {path.stem: ElementTree.parse(path) for path in (ROOT / "docs" / "gallery").glob("*.svg")}
    assert figures.keys() == {spec.stem for spec in specs}, advice
    for spec in specs:
        graph = build_graph(spec)
        assert {title.text for title in figures[spec.stem].iter(SVG + "title")} == {spec.title, *graph.nodes}, advice
        labels = [group.get("aria-label") for group in figures[spec.stem].iter(SVG + "g")]
        assert equations_latex(graph).replace("\n", " ") in labels, advice


def test_the_documented_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / "diagrams.md").read_text("utf-8"), re.DOTALL))
    exec(examples["python"], {})
    assert (tmp_path / "rate.pdf").read_bytes().startswith(b"%PDF")
    assert list(node_frames(diagram_svg(build_graph(load_text(examples["yaml"]))))) == ["mu", "sigma", "x"]
