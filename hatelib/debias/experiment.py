"""Running methods over folds, through the run store."""

import functools
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hatelib.data.corpora import Corpus
from hatelib.data.labels import BINARY, Scheme
from hatelib.data.sampling import SAMPLINGS
from hatelib.debias.method import Evidence, Method, identity
from hatelib.debias.model import Model
from hatelib.debias.papers import Baseline, choose
from hatelib.debias.probe import probe_scores
from hatelib.debias.trainer import Engine, Fold, Trainer, summarise
from hatelib.encoder.encoder import Encoder
from hatelib.encoder.states import TokenStates
from hatelib.errors import HatelibError
from hatelib.notebook.workspace import Workspace
from hatelib.profiles import Profile, require
from hatelib.progress import notice, progress
from hatelib.runs.store import Arrays, RunStore, fingerprint

_WEIGHT = "weight_"


@dataclass(frozen=True)
class Run:
    """One method trained on one fold.

    `test` and `validation` have a row a tweet, with its `label`, `dialect`, `prediction` and
    `toxic_score`. `test` adds the `adversary`'s and a fresh `probe`'s P(AAE).
    """

    method: Method
    fold: int
    test: pd.DataFrame
    validation: pd.DataFrame
    validation_scores: dict[str, float]
    history: pd.DataFrame


class Experiment:
    """One tagged corpus, its splits and a profile: all that is the same for every method."""

    def __init__(
        self, corpus: Corpus, splits: pd.DataFrame, profile: Profile, store: RunStore
    ) -> None:
        self.corpus, self.splits, self.profile, self.store = corpus, splits, profile, store
        self.folds = range(splits["fold"].nunique())
        self.encoder = Encoder(profile.encoder)
        self._engines: dict[int, Engine] = {}
        self._data_key = fingerprint(
            corpus.tweets[["text", "label", "dialect"]], corpus.scheme, corpus.groups
        )

    @classmethod
    def open(cls, workspace: Workspace) -> "Experiment":
        """The experiment on the corpus and splits that notebook 01 saved."""
        splits = workspace.load("splits", made_by="01")
        return cls(Corpus.load(workspace), splits, workspace.profile, workspace.store)

    def scheme(self, classes: str) -> Scheme:
        """The corpus's own classes for "all", or benign and toxic for "binary"."""
        require(classes in ("all", "binary"), "classes", classes, "all or binary")
        return self.corpus.scheme if classes == "all" else BINARY

    def rows(self, part: str, fold: int, classes: str = "all") -> pd.DataFrame:
        """One fold's tweets of "test", "validation", or a training set named by its sampling."""
        require(fold in self.folds, "fold", fold, f"from 0 to {self.folds[-1]}")
        split = self.splits[self.splits["fold"] == fold]
        chosen = split[split[part] if part in SAMPLINGS else split["part"] == part]
        rows = self.corpus.tweets.loc[chosen["row"].to_numpy(), ["label", "dialect"]]
        rows["toxic"] = rows["label"].isin(self.corpus.scheme.toxic)
        if classes == "binary":
            rows["label"] = self.corpus.scheme.to_binary(rows["label"])
        return rows

    @functools.cached_property
    def states(self) -> TokenStates:
        """Every tweet's trunk states."""
        return self.encoder.states(self.corpus.tweets["text"].tolist(), self.store)

    def trainer(
        self,
        *,
        classes: str = "all",
        sampling: str = "natural",
        fold: int = 0,
        start: Method | None = None,
    ) -> Trainer:
        """A trainer with a pretrained encoder, or with the network that `start` trained.

        All of an experiment's trainers share one network, so use one at a time.
        """
        scheme = self.scheme(classes)
        weights = None if start is None else self._weights(start, classes, sampling, fold)
        parts = (self.rows(part, fold, classes) for part in (sampling, "validation"))
        data = Fold(next(parts), next(parts), self.states, scheme, self.corpus.groups)
        if (size := len(scheme.classes)) not in self._engines:
            self._engines[size] = Engine(self.encoder, self.profile.training, size)
        return Trainer(self._engines[size], data, (self.profile.seed, fold), weights)

    def run(
        self, method: Method, *, classes: str = "all", sampling: str = "natural", fold: int = 0
    ) -> Run:
        """Train a method on one fold, or fetch that run from the store."""
        require(isinstance(method, Method), "method", method, "an instance, such as Baseline()")
        stored, scheme = self._stored(method, classes, sampling, fold), self.scheme(classes)
        scores = {
            part: scheme.excuse(
                stored[f"{part}_scores"], method.leniency() * stored[f"{part}_adversary"]
            )
            for part in ("test", "validation")
        }
        test, validation = (
            self.rows(part, fold, classes).assign(toxic_score=scheme.toxic_score(each))
            for part, each in scores.items()
        )
        evidence = Evidence(scheme, validation.copy())
        for part, rows in (("test", test), ("validation", validation)):
            dialect = (
                rows["dialect"] if method.needs_dialect else pd.Series(None, rows.index, "str")
            )
            rows["prediction"] = scheme.names(method.decide(evidence, scores[part], dialect))
        test = test.assign(adversary=stored["test_adversary"], probe=stored["test_probe"])
        history = pd.DataFrame(json.loads(str(stored["history"])))
        summary = summarise(validation, scheme, self.corpus.groups)
        return Run(method, fold, test, validation, summary, history)

    def runs(
        self, method: Method | Sequence[Method], *, classes: str = "all", sampling: str = "natural"
    ) -> list[Run]:
        """One run a fold. Given several methods, each fold picks one by its own validation rows."""
        chosen = []
        for fold in self.folds:
            run = functools.partial(self.run, classes=classes, sampling=sampling, fold=fold)
            if isinstance(method, Sequence):
                require(len(method) > 0, "methods", method, "a list of at least one")
                candidates = [run(each) for each in method]
                scores = [each.validation_scores for each in candidates]
                chosen.append(candidates[choose(scores, run(Baseline()).validation_scores)])
            else:
                chosen.append(run(method))
        return chosen

    def predictions(
        self, method: Method | Sequence[Method], *, classes: str = "all", sampling: str = "natural"
    ) -> pd.DataFrame:
        """The test predictions of `runs`, pooled so that every tweet appears once."""
        runs = self.runs(method, classes=classes, sampling=sampling)
        return pool([run.test for run in runs], runs[0].method.name, classes, sampling)

    def model(
        self, method: Method, *, classes: str = "all", sampling: str = "natural", fold: int = 0
    ) -> Model:
        """A run's trained network, to ask about new texts or to save."""
        if type(method).decide is not Method.decide:
            raise HatelibError(
                f"{method} has a decision rule of its own, which a model of texts alone cannot "
                "hold. Ask for the model of the method that trained it."
            )
        scheme, run = (
            self.scheme(classes),
            self.run(method, classes=classes, sampling=sampling, fold=fold),
        )
        threshold = method.threshold(Evidence(scheme, run.validation))
        weights = self._weights(method, classes, sampling, fold)
        return Model(
            self.encoder, self.profile.training, scheme, weights, threshold, method.leniency()
        )

    def estimator_predictions(self, estimator: Any, name: str) -> pd.DataFrame:
        """Like `predictions`, for a scikit-learn text classifier on the natural training set."""
        from sklearn.base import clone

        texts, scheme = self.corpus.tweets["text"], self.corpus.scheme
        # The estimator's own repr is cut short when it is long. Its parameters one by one are not.
        settings = {key: repr(value) for key, value in estimator.get_params().items()}

        def test_rows(fold: int) -> pd.DataFrame:
            train, test = self.rows("natural", fold), self.rows("test", fold)

            def fit() -> Arrays:
                fitted = clone(estimator).fit(texts[train.index], scheme.codes(train["label"]))
                return {"prediction": fitted.predict(texts[test.index])}

            key = (
                repr(estimator),
                settings,
                self._data_key,
                train.index.to_numpy(),
                test.index.to_numpy(),
            )
            return test.assign(
                prediction=scheme.names(self.store.arrays("estimator", key, fit)["prediction"])
            )

        return pool(
            [test_rows(fold) for fold in progress(self.folds, name)], name, "all", "natural"
        )

    def _weights(self, method: Method, classes: str, sampling: str, fold: int) -> list[np.ndarray]:
        stored = self._stored(method, classes, sampling, fold, weights=True)
        return [stored[name] for name in sorted(stored) if name.startswith(_WEIGHT)]

    def _stored(
        self, method: Method, classes: str, sampling: str, fold: int, weights: bool = False
    ) -> Arrays:
        require(sampling in SAMPLINGS, "sampling", sampling, f"one of {', '.join(SAMPLINGS)}")
        method = method.trained_by()
        if len(self.scheme(classes).classes) == len(self.corpus.scheme.classes):
            classes = "all"  # In a corpus of two classes, "binary" is the same task renamed.
        # Weights are most of a run's size. Keep those that other runs and notebooks start from,
        # and train any other run again if its weights are asked for.
        keep = weights or method == Baseline() or (fold, classes, sampling) == (0, "all", "natural")
        rows = [self.rows(part, fold).index.to_numpy() for part in (sampling, "validation", "test")]
        settings = (self.encoder.key, self.profile.training, self.profile.seed, fold, classes)
        return self.store.arrays(
            "dialect",
            (identity(method), self._data_key, rows, settings, keep),
            lambda: self._train(method, classes, sampling, fold, keep),
            skip=None if weights else _WEIGHT,
        )

    def _train(
        self, method: Method, classes: str, sampling: str, fold: int, keep: bool
    ) -> dict[str, Any]:
        trainer = self.trainer(classes=classes, sampling=sampling, fold=fold, start=method.start())
        began = time.perf_counter()
        method.train(trainer)
        stored: dict[str, Any] = {"history": json.dumps(trainer.history)}
        features = {}
        for part in ("validation", "test"):
            rows = self.rows(part, fold)
            outputs = trainer.predict(rows)
            if not np.isfinite(outputs["scores"]).all():
                raise HatelibError(
                    f"Training {method} diverged: its scores are not numbers. Lower encoder_rate, "
                    "or check its loss for a division by zero."
                )
            stored[f"{part}_scores"] = outputs["scores"]
            stored[f"{part}_adversary"] = outputs["adversary"]
            features[part] = trainer.features(rows)
        # The probe learns from validation rows, which the encoder was not trained on.
        known = trainer.validation["dialect"].notna().to_numpy()
        is_aae = trainer.validation["dialect"].eq(self.corpus.groups[0]).to_numpy()
        stored["test_probe"] = probe_scores(
            features["validation"][known], is_aae[known], features["test"]
        )
        if keep:
            stored |= {f"{_WEIGHT}{at:04}": each for at, each in enumerate(trainer.get_weights())}
        seconds = time.perf_counter() - began
        notice(f"Trained {method} on {classes}/{sampling}, fold {fold}, in {seconds:.0f} s.")
        return stored


def pool(
    folds: Sequence[pd.DataFrame], method: str, classes: str = "all", sampling: str = "natural"
) -> pd.DataFrame:
    """Each fold's test rows as one table, in the corpus's order, marked with what made them."""
    pooled = pd.concat(rows.assign(fold=fold) for fold, rows in enumerate(folds)).sort_index()
    return pooled.assign(classes=classes, sampling=sampling, method=method).reset_index(names="row")
