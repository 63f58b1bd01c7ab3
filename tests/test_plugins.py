"""A backend from outside is found once it is installed, and a broken one harms no other."""

import ast
import json
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import cogspec
from cogspec.analysis import agreement
from cogspec.inference.backend import backend_names, load_backend

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "cogspec-blackjax"

BROKEN = """
from types import SimpleNamespace

from cogspec.plugin import InputError

class Empty:
    pass

class Unversioned:
    libraries = ("no-such-library",)
    compile = None

class Compiling:
    libraries = ()
    def compile(self, program, device="cpu"):
        raise RuntimeError("no compiler")

class Refusing(Compiling):
    def compile(self, program, device="cpu"):
        raise InputError("this backend takes no such model")

class Engineless(Compiling):
    def compile(self, program, device="cpu"):
        return None

class Sampling(Compiling):
    def compile(self, program, device="cpu"):
        return SimpleNamespace(start=lambda positions, setup: SimpleNamespace(extend=self.extend))
    def extend(self, draws):
        yield 1 / 0
"""
FAULTS = {
    "absent": ("no_such_module:Backend", "does not load: ModuleNotFoundError"),
    "exiting": ("exiting_plugin:Backend", "does not load: SystemExit: goodbye (at exiting_plugin.py:1)"),
    "empty": ("broken_plugin:Empty", "has no libraries and no compile"),
    "unversioned": ("broken_plugin:Unversioned", "no-such-library"),
    "compiling": ("broken_plugin:Compiling", "failed: RuntimeError: no compiler (at broken_plugin.py:"),
    "refusing": ("broken_plugin:Refusing", "takes no such model"),
    "engineless": ("broken_plugin:Engineless", "the backend engineless failed"),
    "sampling": ("broken_plugin:Sampling", "the backend sampling failed: ZeroDivisionError"),
}


@pytest.fixture
def broken(tmp_path, monkeypatch):
    site = tmp_path / "broken"
    (info := site / "broken-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: broken\nVersion: 1\n")
    entries = [f"{name} = {target}" for name, (target, _) in FAULTS.items()]
    (info / "entry_points.txt").write_text("\n".join(["[cogspec.backends]", "numpyro = broken_plugin:Empty", *entries]))
    (site / "broken_plugin.py").write_text(BROKEN)
    (site / "exiting_plugin.py").write_text("raise SystemExit('goodbye')")
    monkeypatch.syspath_prepend(site)
    return site


@pytest.mark.parametrize("name", FAULTS)
def test_a_broken_plugin_gives_a_message(broken, name):
    with pytest.raises(cogspec.InputError, match=re.escape(FAULTS[name][1])):
        cogspec.load("rate").fit(backend=name)


def test_a_plugin_cannot_take_a_built_in_name(broken):
    assert type(load_backend("numpyro")).__name__ == "NumPyroBackend"


def test_a_plugin_may_lack_a_native_model(broken):
    with pytest.raises(cogspec.InputError, match="compiling cannot build a model: it has no native_model"):
        cogspec.load("rate").native_model("compiling")


def test_one_fit_alone_gives_no_verdict(broken, monkeypatch):
    monkeypatch.setattr(agreement, "backend_names", lambda: [name for name in backend_names() if name != "pymc"])
    found = cogspec.load("rate").compare_backends()
    assert not found.agree and "only numpyro gave a fit. Left out after an error: absent, " in found.verdict


def test_a_mistake_in_the_request_is_not_blamed_on_the_backends():
    with pytest.raises(cogspec.InputError, match="chains"):
        cogspec.load("rate").compare_backends(chains=0)


def test_the_example_is_short_and_uses_only_the_plugin_api():
    source = (EXAMPLE / "cogspec_blackjax.py").read_text()
    lines = [ast.unparse(node) for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert all(re.match(r"from cogspec(\.plugin import| import plugin$)", line) for line in lines if "cogspec" in line)
    assert len(source.splitlines()) < 150


def test_the_installed_example_joins_a_comparison_that_broken_plugins_do_not_stop(broken, cli, tmp_path):
    pytest.importorskip("blackjax")
    source = shutil.copytree(EXAMPLE, tmp_path / "source")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(broken)
    *_, command = re.search(r"(?ms)^```sh\n(.*?)^```", (ROOT / "docs" / "backends.md").read_text())[1].splitlines()
    done = cli(*shlex.split(command)[1:], "--json", env={"PYTHONPATH": str(broken)})
    found = json.loads(done.stdout)
    assert done.returncode == 0 and found["agree"] and list(found["backends"]) == ["numpyro", "blackjax", "pymc"]
    assert found["differences"][0]["means"] == pytest.approx([(9 + 1) / (10 + 2)] * 3, abs=0.02)
    assert set(found["failures"]) == set(FAULTS)
    assert all(f"{name} is left out" in done.stderr and text in done.stderr for name, (_, text) in FAULTS.items())
