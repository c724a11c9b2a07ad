"""Running culture models over protocols and splits, through the run store."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
import pandas as pd
from joblib.externals import loky
from threadpoolctl import threadpool_limits

from hatelib.culture.combinations import find_combinations
from hatelib.culture.splits import split
from hatelib.culture.task import CultureModel, Task
from hatelib.data.annotations import Annotations
from hatelib.encoder.embedding import embed
from hatelib.encoder.encoder import Encoder
from hatelib.profiles import EncoderSettings, Profile, require
from hatelib.progress import progress
from hatelib.runs.store import Arrays, RunStore, fingerprint
from hatelib.tables.values import listed

_MAX_WORKERS = 4  # Each takes most of a gigabyte on CREHate.
_PARALLEL_FROM = 10_000  # With fewer records, starting the workers costs more than they save.


class CultureExperiment:
    """One dataset and a profile: all that is the same for every model."""

    def __init__(self, data: Annotations, profile: Profile, store: RunStore) -> None:
        self.data, self.profile, self.store = data, profile, store
        self.seeds = range(profile.seed, profile.seed + profile.splits)
        self.encoders = [
            Encoder(EncoderSettings(model, precision=profile.encoder.precision))
            for model in listed(profile.text_encoder)
        ]
        require(bool(self.encoders), "text_encoder", profile.text_encoder, "one or more models")
        self.combinations = functools.cache(functools.partial(find_combinations, data.annotators))
        self._embeddings: Callable[[], list[np.ndarray]] = functools.cache(
            lambda: self._embed(data.texts)
        )
        self._tasks = functools.cache(self._make_task)

    def _embed(self, texts: Sequence[str]) -> list[np.ndarray]:
        return [embed(encoder, texts, self.store) for encoder in self.encoders]

    def task(self, protocol: str, seed: int) -> Task:
        """One split, with the test rows as its queries and their labels removed."""
        return self._tasks(protocol, seed)[0]

    def _make_task(self, protocol: str, seed: int) -> tuple[Task, str]:
        records = self.data.records
        part = split(records, protocol, seed)
        train, validation, test = (
            records[part == name] for name in ("train", "validation", "test")
        )
        given = (
            train,
            validation,
            test[["post", "annotator"]],
            self.data.texts,
            self.data.annotators,
        )
        task = Task(protocol, seed, *given, self.store, self._embeddings, self.combinations)
        return task, fingerprint(protocol, seed, given)

    def run(
        self, model: CultureModel, protocol: str, seed: int, part: str = "test"
    ) -> pd.DataFrame:
        """One split's "test" or "validation" records, with the model's `score`, its P(hate)."""
        task = self.task(protocol, seed)
        rows = self.data.records.loc[(task.queries if part == "test" else task.validation).index]
        scores = _scores(task, model, self._key(model, protocol, seed))[part]
        return rows.assign(score=scores, protocol=protocol, model=model.name, seed=seed)

    def _key(self, model: CultureModel, protocol: str, seed: int) -> tuple[object, ...]:
        return (
            type(model).__name__,
            {**vars(model), "name": None},
            self._tasks(protocol, seed)[1],
            self._encoder_keys,
            getattr(model, "revision", ""),
        )

    @functools.cached_property
    def _encoder_keys(self) -> list[str]:
        return [each.key for each in self.encoders]

    def _fit_in_workers(
        self, models: list[CultureModel], splits: list[tuple[str, int]], most: int
    ) -> None:
        """Fill the store from at most `most` other processes, which take a split at a time."""
        missing = [
            each
            for each in splits
            if not all(self.store.path("culture", self._key(m, *each)).exists() for m in models)
        ]
        if not missing:
            return
        # A worker is handed the embeddings themselves, so that it loads no backend for them.
        portable: dict[str, Any] = {
            "embeddings": functools.partial(list, self._embeddings()),
            "combinations": functools.partial(find_combinations, self.data.annotators),
        }
        # Not joblib.Parallel, which keeps its workers, and warns when a kernel ends before them.
        with loky.ProcessPoolExecutor(min(most, joblib.cpu_count(), len(missing))) as pool:
            futures = [
                pool.submit(
                    _fit_split,
                    replace(self.task(*each), **portable),
                    [(model, self._key(model, *each)) for model in models],
                )
                for each in missing
            ]
            try:
                for future in progress(futures, "Fitting splits"):
                    future.result()
            finally:
                pool.shutdown(kill_workers=not all(future.done() for future in futures))

    def predictions(
        self, models: Iterable[CultureModel], protocols: Sequence[str], seeds: Sequence[int] = ()
    ) -> pd.DataFrame:
        """The test rows of every model under every protocol and split."""
        models, splits = list(models), list(itertools.product(protocols, seeds or self.seeds))
        if len(self.data.records) >= _PARALLEL_FROM:
            heavy = [model for model in models if getattr(model, "uses_keras", False)]
            # NumPy models keep one core busy each. A Keras model uses them all, but XLA never
            # frees what it compiles, so it too runs in a process that then ends.
            self._fit_in_workers([m for m in models if m not in heavy], splits, _MAX_WORKERS)
            self._fit_in_workers(heavy, splits, 1)
        runs = [(model, *each) for model in models for each in splits]
        return pd.concat(self.run(*run) for run in progress(runs, "Fitting")).reset_index(
            names="record"
        )

    def score_texts(self, model: CultureModel, texts: Sequence[str], seed: int) -> pd.DataFrame:
        """Every annotator's attributes and predicted `score` for each new `text`."""
        task, people = self.task("annotation", seed), len(self.data.annotators)
        post, annotator = np.divmod(np.arange(len(texts) * people), people)
        extended = replace(
            task,
            queries=pd.DataFrame({"post": len(task.texts) + post, "annotator": annotator}),
            texts=[*task.texts, *texts],
            embeddings=lambda: list(
                map(np.vstack, zip(task.embeddings(), self._embed(texts), strict=True))
            ),
        )
        scores = model.predict(extended)[extended.parts[2]]
        return self.data.annotators.iloc[annotator].assign(text=np.array(texts)[post], score=scores)


def _scores(task: Task, model: CultureModel, key: object) -> Arrays:
    """A model's "validation" and "test" scores on a task, through the store."""

    def compute() -> Arrays:
        scores = np.asarray(model.predict(task), dtype="float32")
        return {"validation": scores[task.parts[1]], "test": scores[task.parts[2]]}

    return task.store.arrays("culture", key, compute)


def _fit_split(task: Task, models: list[tuple[CultureModel, object]]) -> None:
    """A worker's job: store each model's scores under its key."""
    task = replace(task, combinations=functools.cache(task.combinations))
    with threadpool_limits(1):
        for model, key in models:
            _scores(task, model, key)
