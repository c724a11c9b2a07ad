"""One run: a method trained on one fold, through the run store.

A run's identity covers this module and all that it imports, so it takes plain rows and texts.
"""

import functools
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hatelib.data.labels import Scheme
from hatelib.debias.method import Method
from hatelib.debias.probe import probe_scores
from hatelib.debias.trainer import Engine, Fold, Trainer
from hatelib.encoder.encoder import Encoder
from hatelib.encoder.states import StatesInMemory, TokenStates
from hatelib.errors import HatelibError
from hatelib.profiles import EncoderSettings, TrainingSettings
from hatelib.progress import notice
from hatelib.runs.array_files import Arrays
from hatelib.runs.identity import fingerprint
from hatelib.runs.store import RunStore
from hatelib.runs.work import Work

_WEIGHT = "weight_"


@dataclass(frozen=True)
class Split:
    """One fold's rows, each with a `label`, a `dialect` and `toxic`, and its place as its index.

    Any other columns of `train` are numbers that a method may learn from.
    """

    title: str
    train: pd.DataFrame
    validation: pd.DataFrame
    test: pd.DataFrame
    scheme: Scheme
    groups: tuple[str, str]
    seed: tuple[int, int]

    @functools.cached_property
    def key(self) -> str:
        """A hash of all but the title."""
        tables = [
            np.array(
                [
                    rows.index,
                    self.scheme.codes(rows["label"]),
                    pd.Index(self.groups).get_indexer(pd.Index(rows["dialect"])),
                ],
                dtype="<i8",
            )
            for rows in (self.train, self.validation, self.test)
        ]
        others = self.train.drop(columns=["label", "dialect", "toxic"])
        numbers = list(others), others.to_numpy("<f8")
        return fingerprint(tables, numbers, self.scheme, self.groups, self.seed)


class Fitter:
    """Trains methods on splits of some texts. Its runs share the networks that it compiles."""

    def __init__(
        self,
        texts: Sequence[str],
        encoder: EncoderSettings,
        training: TrainingSettings,
        store: RunStore,
    ) -> None:
        self.texts, self.training, self.store = list(texts), training, store
        self.encoder, self._texts_key = Encoder(encoder), fingerprint(self.texts)
        self._engines: dict[int, Engine] = {}
        self._states: TokenStates | None = None
        self._others: dict[str, np.ndarray] = {}
        self._code = ""

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared, (tuple(self.texts), self.encoder.settings, self.training, self.store)

    @property
    def states(self) -> TokenStates:
        """Every text's trunk states."""
        # A notebook can replace a part of hatelib, and what was compiled would keep the old one.
        code = Work.of("dialect", (), Fitter).code
        if not code or code != self._code or self._states is None:
            self._code, self._engines, self._others = code, {}, {}
            self._states = self.encoder.states(self.texts, self.store)
        return self._states

    def _read(self, texts: Sequence[str]) -> TokenStates:
        """The states of texts that a method wrote. Folds share most, so they are remembered."""
        if new := sorted(set(texts) - self._others.keys()):
            self._others |= zip(new, self.encoder.in_memory(new).arrays, strict=True)
        return StatesInMemory([self._others[text] for text in texts])

    def trainer(self, split: Split, start: Method | None = None) -> Trainer:
        """A trainer with a pretrained encoder, or with the network that `start` trained."""
        weights = None if start is None else self.weights(start, split)
        train = split.train.assign(text=[self.texts[at] for at in split.train.index])
        fold = Fold(
            train, split.validation.copy(), self.states, split.scheme, split.groups, self._read
        )
        if (size := len(split.scheme.classes)) not in self._engines:
            self._engines[size] = Engine(self.encoder, self.training, size)
        return Trainer(self._engines[size], fold, split.seed, weights)

    def work(self, method: Method, split: Split, keep: bool) -> Work:
        """The run that trains a method's network, and stores its weights too if `keep`."""
        method = method.trained_by()
        return Work.of(
            "dialect",
            (self._texts_key, split.key, self.encoder.key, self.training),
            (Fitter, method),
            variant=(self.encoder.dtype, keep),
            title=f"{method} on {split.title}",
        )

    def outputs(self, method: Method, split: Split, keep: bool) -> Arrays:
        """A run's `history`, and its outputs for the validation and test rows.

        The names of a snapshot's outputs start with its name and an underscore.
        """
        return self.store.result(
            self.work(method, split, keep), lambda: self._train(method, split, keep), _WEIGHT
        )

    def whole(self, method: Method, split: Split) -> tuple[Arrays, list[np.ndarray]]:
        """A run's outputs and weights. Weights are never published, so this may train it."""
        stored = replace(self.store, published=None).result(
            self.work(method, split, keep=True), lambda: self._train(method, split, keep=True)
        )
        return stored, [stored[name] for name in sorted(stored) if name.startswith(_WEIGHT)]

    def weights(self, method: Method, split: Split) -> list[np.ndarray]:
        """A run's weights."""
        return self.whole(method, split)[1]

    def _train(self, method: Method, split: Split, keep: bool) -> dict[str, Any]:
        method = method.trained_by()
        trainer, began = self.trainer(split, method.start()), time.perf_counter()
        method.train(trainer)
        stored = {"history": json.dumps(trainer.history), **_test(method, trainer, split)}
        if keep:
            stored |= {f"{_WEIGHT}{at:04}": each for at, each in enumerate(trainer.get_weights())}
        for snapshot, weights in trainer.snapshots.items():
            trainer.set_weights(weights)
            stored |= {f"{snapshot}_{k}": each for k, each in _test(method, trainer, split).items()}
        notice(f"Trained {method} on {split.title}, in {time.perf_counter() - began:.0f} s.")
        return stored


def _test(method: Method, trainer: Trainer, split: Split) -> Arrays:
    """The present network's outputs for the validation and test rows, and a fresh probe's."""
    found: Arrays = {}
    for part, rows in (("validation", split.validation), ("test", split.test)):
        outputs = trainer.predict(rows)
        if not np.isfinite(outputs["scores"]).all():
            raise HatelibError(
                f"Training {method} diverged: its scores are not numbers. Lower encoder_rate, "
                "or check its loss for a division by zero."
            )
        found |= {f"{part}_{name}": each for name, each in outputs.items()}
    # The probe learns from validation rows, which the encoder was not trained on.
    dialect = split.validation["dialect"]
    known, is_aae = dialect.notna().to_numpy(), dialect.eq(split.groups[0]).to_numpy()
    found["test_probe"] = probe_scores(
        trainer.features(split.validation)[known], is_aae[known], trainer.features(split.test)
    )
    return found


@functools.lru_cache(maxsize=1)
def _shared(*arguments: Any) -> Fitter:
    """A cluster's worker is sent the same fitter with every task, and compiles its network once."""
    return Fitter(*arguments)
