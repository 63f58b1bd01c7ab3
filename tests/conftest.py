import os
import subprocess
import sys

import pytest

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

COGSPEC = [sys.executable, "-c", "from cogspec.cli import main; main()"]


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests never read or fill the user's compile cache. Parallel workers share one."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base
    os.environ.setdefault("COGSPEC_CACHE_DIR", str(shared / "cache"))


@pytest.fixture
def cli(tmp_path):
    """Runs the command line in an empty folder."""

    def run(*words, env=None, **options):
        command = [*COGSPEC, *map(str, words)]
        environment = os.environ | (env or {})
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8", **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
