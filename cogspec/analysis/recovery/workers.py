"""Runs jobs on this machine's cores or on a Dask cluster, and gives their outcomes as they finish."""

import gc
import os
import signal
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing
from itertools import islice
from typing import Any

from cogspec.analysis.recovery.refit import Job, run_job
from cogspec.analysis.recovery.study import FitKey, Outcome
from cogspec.errors import InputError, shortened
from cogspec.inference.background import in_background

CONNECT_SECONDS = 10
WORKER_DIED = "its workers died"

_POLL_SECONDS = 2.0
_QUEUED_EACH, _FEWEST_QUEUED = 3, 16
"""Jobs hold their data, so only a few wait for each worker."""
_KEPT = "the finished fits are kept, and the same command resumes"

type Outcomes = Generator[Outcome, None, None]


def _finish(job: Job | Outcome) -> Outcome:
    return run_job(job) if isinstance(job, Job) else job


def _prepare_worker(parent: int, collection_threshold: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        os._exit(1)

    # Ctrl-C reaches every process of the terminal, and the parent ends the workers. One that is killed cannot.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        in_background(leave_with_parent)
    gc.set_threshold(collection_threshold)


def on_this_machine(jobs: Iterable[Job | Outcome], count: int, workers: int | None) -> Outcomes:
    """One worker is this process. More are fresh interpreters, since JAX does not survive a fork."""
    # Unlike multiprocessing, joblib's workers do not run the user's script again.
    import joblib

    if (workers := min(count, workers or joblib.cpu_count())) <= 1:
        yield from map(_finish, jobs)
        return
    like_parent = os.getpid(), gc.get_threshold()[0]
    with joblib.parallel_config("loky", inner_max_num_threads=1, initializer=_prepare_worker, initargs=like_parent):
        pool = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    try:
        yield from pool(map(joblib.delayed(_finish), jobs))
    except BrokenExecutor:
        hint = f"{_KEPT}; fewer --workers need less memory"
        raise InputError("a worker was killed, as happens when memory runs out", hint=hint) from None


def connect(scheduler: str) -> Any:
    try:
        import distributed
    except ImportError:
        hint = "pip install 'cogspec[cluster]', here and wherever the scheduler and the workers run"
        raise InputError("--scheduler needs Dask, which is not installed", hint=hint) from None
    try:
        if not scheduler.strip():
            raise ValueError("the address is empty")
        return distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        hint = "start one with `dask scheduler`, and give the address that it prints, as in tcp://HOST:8786"
        message = f"cannot reach a Dask scheduler at {shortened(scheduler)}: {shortened(str(error), 200)}"
        raise InputError(message, hint=hint) from None


def on_cluster(jobs: Iterable[Job | Outcome], scheduler: str, waiting: Callable[[], None]) -> Outcomes:
    """Dask hands the job of a worker that is lost to another. `waiting` is called while there are no workers."""
    with closing(connect(scheduler)) as client:
        try:
            yield from _gathered(client, iter(jobs), waiting)
        except ImportError as error:
            hint = "install the same release of cogspec for the scheduler and every worker"
            raise InputError(f"the cluster cannot run the fits: {error}", hint=hint) from None
        except (OSError, CancelledError):
            raise InputError(f"lost the Dask scheduler at {shortened(scheduler)}", hint=_KEPT) from None


def _gathered(client: Any, jobs: Iterator[Job | Outcome], waiting: Callable[[], None]) -> Iterator[Outcome]:
    import distributed

    running: dict[Any, FitKey] = {}
    while True:
        if client.status != "running":
            raise ConnectionError
        if not (workers := len(client.nthreads())):
            waiting()
        for job in islice(jobs, max(0, max(_FEWEST_QUEUED, _QUEUED_EACH * workers) - len(running))):
            running[client.submit(_finish, job, pure=False, priority=-job.key.number)] = job.key
        if not running:
            return
        try:
            with client.as_current():
                finished = distributed.wait(list(running), _POLL_SECONDS, "FIRST_COMPLETED").done
        except TimeoutError:
            continue
        for future in finished:
            key = running.pop(future)
            try:
                yield future.result()
            except distributed.KilledWorker:
                yield Outcome(key, WORKER_DIED, "several workers died while they ran this fit; resuming tries it again")
