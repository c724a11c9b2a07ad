"""Running culture models over protocols and splits, through the run store."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hatelib.culture.combinations import find_combinations
from hatelib.culture.splits import split
from hatelib.culture.task import CultureModel, Task
from hatelib.data.annotations import Annotations
from hatelib.data.values import listed
from hatelib.encoder.embedding import embed
from hatelib.encoder.encoder import Encoder
from hatelib.profiles import EncoderSettings, Profile, require
from hatelib.progress import progress
from hatelib.store import Arrays, RunStore, fingerprint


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
        self._embeddings = functools.cache(lambda: self._embed(data.texts))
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
        task, task_key = self._tasks(protocol, seed)

        def compute() -> Arrays:
            scores = np.asarray(model.predict(task), dtype="float32")
            return {"validation": scores[task.parts[1]], "test": scores[task.parts[2]]}

        key = (
            type(model).__name__,
            {**vars(model), "name": None},
            task_key,
            [each.key for each in self.encoders],
            getattr(model, "revision", ""),
        )
        rows = self.data.records.loc[(task.queries if part == "test" else task.validation).index]
        scores = self.store.arrays("culture", key, compute)[part]
        return rows.assign(score=scores, protocol=protocol, model=model.name, seed=seed)

    def predictions(
        self, models: Iterable[CultureModel], protocols: Sequence[str], seeds: Sequence[int] = ()
    ) -> pd.DataFrame:
        """The test rows of every model under every protocol and split."""
        runs = [
            (model, protocol, seed)
            for model in models
            for protocol in protocols
            for seed in seeds or self.seeds
        ]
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
