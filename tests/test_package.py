"""The layers import only downwards, and the package works once it is installed."""

import ast
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    "errors",
    "spec",
    "gallery",
    "ir",
    "model",
    "data",
    "passes",
    "inference",
    "plugin",
    "analysis",
    "bugs",
    "exporting",
    "render",
    "api",
    "cli",
    "conformance",
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_before_it_and_no_backend(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    for path in [*ROOT.glob(f"cogspec/{layer}/**/*.py"), *ROOT.glob(f"cogspec/{layer}.py")]:
        for top, *rest in imports(path):
            assert top not in ("jax", "numpyro", "pymc", "pytensor", "nutpie") and not top.startswith("cogspec_"), path
            assert top != "cogspec" or layer == "cli" or rest[0] in allowed, (path, rest)


def test_backends_import_only_the_plugin_api():
    used = {name[1] for path in ROOT.glob("backends/**/*.py") for name in imports(path) if name[0] == "cogspec"}
    assert used == {"plugin"}


def test_the_wheel_holds_the_gallery_and_runs_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    zipfile.ZipFile(wheel).extractall(site)
    assert {path.name for path in site.iterdir() if "dist-info" not in path.name} == {
        *("cogspec", "cogspec_numpyro", "cogspec_pymc")
    }
    script = (
        "import cogspec; model = cogspec.load('retention_hier'); print(model.spec.data_folder, model.fit().converged)"
    )
    environment = os.environ | {"PYTHONPATH": str(site)}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert printed.split() == [str(site / "cogspec" / "specs"), "True"]


def test_a_broken_plugin_gives_a_message(cli, tmp_path):
    info = tmp_path / "plugins" / "broken-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: broken\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[cogspec.backends]\nbroken = no_such_module:Backend\n")
    done = cli("run", "rate", "--backend", "broken", env={"PYTHONPATH": str(info.parent)})
    assert done.returncode == 2 and "the backend broken is installed but does not load" in done.stderr
