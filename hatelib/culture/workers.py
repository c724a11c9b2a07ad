"""Filling the run store from other processes: a cluster's, or a few on this machine."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import joblib
from joblib.externals import loky

from hatelib.culture.combinations import find_combinations
from hatelib.culture.fitting import scores, work_of
from hatelib.culture.task import CultureModel, Task
from hatelib.progress import progress
from hatelib.runs import cluster

_MAX_WORKERS = 4  # Each takes most of a gigabyte on CREHate.
_PARALLEL_FROM = 10_000  # With fewer records, starting the workers costs more than they save.


def _portable(task: Task) -> Task:
    """A worker is handed the embeddings themselves, so that it loads no backend for them."""
    return replace(
        task,
        embeddings=functools.partial(list, task.embeddings()),
        combinations=functools.partial(find_combinations, task.annotators),
    )


def _fit(task: Task, *models: CultureModel) -> None:
    task = replace(task, combinations=functools.cache(task.combinations))
    for model in models:
        scores(task, model)


def _fit_one_of(tasks: Sequence[Task], at: int, model: CultureModel) -> None:
    _fit(tasks[at], model)


def _fit_in_pool(jobs: Sequence[tuple[Task, list[CultureModel]]], most: int) -> None:
    if not (jobs := [(task, models) for task, models in jobs if models]):
        return
    # Not joblib.Parallel, which keeps its workers, and warns when a kernel ends before them.
    with loky.ProcessPoolExecutor(min(most, joblib.cpu_count(), len(jobs))) as pool:
        futures = [pool.submit(_fit, _portable(task), *models) for task, models in jobs]
        try:
            for future in progress(futures, "Fitting splits"):
                future.result()
        finally:
            pool.shutdown(kill_workers=not all(future.done() for future in futures))


def fit_elsewhere(asked: Sequence[tuple[Task, Sequence[CultureModel]]]) -> None:
    """Have other processes store the scores of each task's models, where that saves time."""
    tasks = [task for task, _ in asked]
    if not cluster.scheduler() and all(len(task.rows) < _PARALLEL_FROM for task in tasks):
        return
    missing = [
        (task, [model for model in models if task.store.lacks(work_of(task, model))])
        for task, models in asked
    ]
    if cluster.scheduler():
        if runs := [(at, model) for at, (_, wanted) in enumerate(missing) for model in wanted]:
            cluster.spread(_fit_one_of, list(map(_portable, tasks)), runs)
        return
    # NumPy models keep one core busy each. A Keras model uses them all, but XLA never frees what
    # it compiles, so it too runs in a process that then ends.
    for heavy, most in ((False, _MAX_WORKERS), (True, 1)):
        jobs = [
            (task, [each for each in wanted if getattr(each, "uses_keras", False) == heavy])
            for task, wanted in missing
        ]
        _fit_in_pool(jobs, most)
