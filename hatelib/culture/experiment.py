"""Running culture models over protocols and splits, through the run store."""

import functools
import itertools
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hatelib.culture.combinations import find_combinations
from hatelib.culture.fitting import scores
from hatelib.culture.splits import split
from hatelib.culture.task import CultureModel, Origin, Task
from hatelib.culture.tuning import Tuned
from hatelib.culture.workers import fit_elsewhere
from hatelib.data.annotations import Annotations
from hatelib.encoder.device import dtype_policy
from hatelib.encoder.embedding import embed
from hatelib.encoder.encoder import Encoder
from hatelib.profiles import EncoderSettings, Profile, require
from hatelib.progress import progress
from hatelib.runs.store import RunStore
from hatelib.tables.values import listed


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
        return self._tasks(protocol, seed)

    def _make_task(self, protocol: str, seed: int) -> Task:
        records = self.data.records
        part = split(records, protocol, seed)
        train, validation, test = (
            records[part == name] for name in ("train", "validation", "test")
        )
        return Task(
            protocol,
            seed,
            train,
            validation,
            test[["post", "annotator"]],
            self.data.texts,
            self.data.annotators,
            self.store,
            self._embeddings,
            self.combinations,
            Origin(
                self.data.name,
                [each.key for each in self.encoders],
                dtype_policy(self.profile.encoder.precision),
            ),
        )

    def run(
        self, model: CultureModel, protocol: str, seed: int, part: str = "test"
    ) -> pd.DataFrame:
        """One split's "test" or "validation" records, with the model's `score`, its P(hate)."""
        return self._answers(self.task(protocol, seed), model, part)

    def _answers(self, task: Task, model: CultureModel, part: str = "test") -> pd.DataFrame:
        rows = self.data.records.loc[(task.queries if part == "test" else task.validation).index]
        score = scores(task, model)[f"{part}_scores"]
        return rows.assign(score=score, protocol=task.protocol, model=model.name, seed=task.seed)

    def losses(self, model: Tuned, protocol: str, seed: int) -> list[float]:
        """Each candidate's loss on one split's validation rows."""
        return list(json.loads(str(scores(self.task(protocol, seed), model)["history"])))

    def chosen(self, model: Tuned, protocol: str, seed: int) -> Any:
        """The candidate that one split's validation rows choose."""
        best: Any = model.candidates[int(np.argmin(self.losses(model, protocol, seed)))]
        return replace(best, name=model.name)

    def predictions(
        self, models: Iterable[CultureModel], protocols: Sequence[str], seeds: Sequence[int] = ()
    ) -> pd.DataFrame:
        """The test rows of every model under every protocol and split."""
        models, splits = list(models), itertools.product(protocols, seeds or self.seeds)
        return self.fit_each([(self.task(*each), models) for each in splits])

    def fit_each(self, jobs: Sequence[tuple[Task, Sequence[CultureModel]]]) -> pd.DataFrame:
        """Like `predictions`, where each task has as many models of its own."""
        fit_elsewhere(jobs)
        runs = [(task, models[at]) for at in range(len(jobs[0][1])) for task, models in jobs]
        found = (self._answers(*run) for run in progress(runs, "Fitting"))
        return pd.concat(found).reset_index(names="record")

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
        score = scores(extended, model)["test_scores"]
        return self.data.annotators.iloc[annotator].assign(text=np.array(texts)[post], score=score)
