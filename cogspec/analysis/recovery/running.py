"""Runs the fits that a study still lacks."""

from collections.abc import Callable
from contextlib import closing

from cogspec.analysis.recovery.planning import Planner
from cogspec.analysis.recovery.store import Folder
from cogspec.analysis.recovery.study import FitKey, Outcome
from cogspec.analysis.recovery.workers import WORKER_DIED, on_cluster, on_this_machine


def run_study(
    planner: Planner, folder: Folder | None, workers: int | None, scheduler: str | None, progress: Callable[[str], None]
) -> dict[FitKey, Outcome]:
    keys, done = planner.study.keys, folder.finished() if folder else {}
    if done:
        progress(f"resuming with {len(done):,} of {len(keys):,} fits finished")
    if not (left := [key for key in keys if key not in done]):
        return done
    if scheduler is None:
        outcomes = on_this_machine(planner.jobs(left), len(left), workers)
    else:
        outcomes = on_cluster(planner.jobs(left), scheduler, lambda: progress("waiting for workers to join"))
    failed = sum(bool(outcome.failure) for outcome in done.values())
    progress(f"fitting: {len(done):,} of {len(keys):,}")
    with closing(outcomes):
        for outcome in outcomes:
            if folder and outcome.failure != WORKER_DIED:
                folder.save(outcome)
            done[outcome.key], failed = outcome, failed + bool(outcome.failure)
            progress(f"fitting: {len(done):,} of {len(keys):,}" + f", {failed:,} failed" * bool(failed))
    return {key: done[key] for key in keys}
