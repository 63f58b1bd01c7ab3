"""Studies on a real Dask cluster, started on loopback by the manual's own commands."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from test_docs_language import BLOCK, DOCS
from test_recovery import NORMAL, states
from typer.testing import CliRunner

import cogspec
from cogspec.analysis.recovery import workers
from cogspec.cli import app

BLOCKS = BLOCK.findall((DOCS / "recovery.md").read_text(encoding="utf-8"))
FILES = {name: text for name, _, text in BLOCKS if name}
SCHEDULER, WORKER, COMMAND = next(text for _, kind, text in BLOCKS if kind == "sh").splitlines()
ADDRESS = re.compile(r"tcp://\S+")


def eventually(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    home = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:

        def start(line, *more):
            command = [sys.executable, "-m", *shlex.split(line.removesuffix("&")), *more]
            environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(home)}
            process = stack.enter_context(subprocess.Popen(command, cwd=home, env=environment))
            stack.callback(process.kill)
            return process

        card = home / "scheduler.json"
        start(SCHEDULER.replace("8786", "0"), "--scheduler-file", card)
        eventually(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        address = json.loads(card.read_text())["address"]
        assert address.startswith("tcp://127.0.0.1:")
        processes = [start(ADDRESS.sub(address, WORKER), "--no-nanny") for _ in range(2)]
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=300)
        yield SimpleNamespace(address=address, workers=processes, client=client)


def test_a_lost_worker_loses_no_fit_and_the_results_are_the_local_ones(cluster, tmp_path):
    spec, design = tmp_path / "normal.yaml", tmp_path / "design.csv"
    spec.write_text(f"data: design.csv\n{NORMAL.replace('MEAN', '0.5')}")
    design.write_text("trial\n1\n2\n3\n4\n")
    local = cogspec.recover(spec, simulations=10, workers=2)
    assert local.failed == 0
    abandoned = []

    def progress(message):
        if message.startswith("fitting: 0 of"):
            # The workers could otherwise read them.
            spec.unlink()
            design.unlink()
        if message.startswith("fitting: 2 of"):
            processes = {own.pid: own for own in cluster.workers}
            ids = cluster.client.run(os.getpid)
            address, tasks = max(cluster.client.processing().items(), key=lambda item: len(item[1]))
            processes[ids[address]].kill()
            abandoned.extend(tasks)

    remote = cogspec.recover(spec, simulations=10, scheduler=cluster.address, out=tmp_path / "out", progress=progress)
    assert abandoned and len(cluster.client.nthreads()) == 1
    assert len(list((tmp_path / "out" / "fits").iterdir())) == 10
    assert remote.table("estimates").equals(local.table("estimates")) and remote.as_json() == local.as_json()


def test_the_manuals_command_runs(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("states.yaml").write_text(FILES["states.yaml"])
    done = CliRunner().invoke(app, shlex.split(ADDRESS.sub(cluster.address, COMMAND))[1:], catch_exceptions=False)
    assert done.exit_code == 0 and "None of the 10 fits failed" in done.output


def test_the_manuals_slurm_script_makes_a_job_file_and_runs(cluster, tmp_path, monkeypatch):
    jobqueue, scripts = pytest.importorskip("dask_jobqueue"), []

    class WithoutSlurm(ExitStack):
        scheduler_address = cluster.address

        def __init__(self, **options):
            super().__init__()
            self.job = jobqueue.slurm.SLURMJob(cluster.address, **options)

        def scale(self, jobs):
            scripts.append(self.job.job_script())

    monkeypatch.setattr(jobqueue, "SLURMCluster", WithoutSlurm)
    monkeypatch.chdir(tmp_path)
    Path("states.yaml").write_text(FILES["states.yaml"])
    exec(FILES["slurm.py"], {})
    assert all(part in scripts[0] for part in ("#SBATCH --cpus-per-task=4", "--nthreads 1", "--nworkers 4"))
    assert cogspec.Recovery.open("on-slurm").passed


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:PORT", "pigeon://127.0.0.1:PORT", ""])
def test_an_unreachable_scheduler_gives_a_message(address, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf, pytest.raises(cogspec.InputError, match="cannot reach a Dask scheduler"):
        deaf.bind(("127.0.0.1", 0))
        cogspec.recover(states(), simulations=1, scheduler=address.replace("PORT", str(deaf.getsockname()[1])))


def test_the_absence_of_dask_gives_a_message(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(cogspec.InputError, match=r"needs Dask(.|\n)*cogspec\[cluster\]"):
        cogspec.recover(states(), simulations=1, scheduler="")
