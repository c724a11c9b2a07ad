"""Fine-tuned encoders that are told the annotator's background by learned tokens (A.2)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import keras
import numpy as np
import pandas as pd
from keras import ops
from scipy.special import expit

from hatelib.culture.task import Task, log_loss
from hatelib.encoder.allocator import release_memory
from hatelib.encoder.batches import Batches
from hatelib.encoder.encoder import Encoder
from hatelib.encoder.layers import Tensor, dense
from hatelib.encoder.resuming import Bookmarks
from hatelib.encoder.steps import Compiled, Step, initialise, reseed, warm_up_and_decay
from hatelib.encoder.top import Top
from hatelib.profiles import EncoderSettings, TrainingSettings
from hatelib.runs.device import enough_memory
from hatelib.runs.naming import Work

# A token is met in few batches, so it needs larger steps than weights that every batch updates.
_TOKEN_RATE = 3e-2


def token_ids(annotators: pd.DataFrame, with_id: bool) -> np.ndarray:
    """For each annotator, a token for each attribute's answer and perhaps one for who they are."""
    columns = [pd.factorize(answers, use_na_sentinel=False)[0] for _, answers in annotators.items()]
    if with_id:
        columns.append(np.arange(len(annotators)))
    offsets = np.cumsum([0, *(column.max() + 1 for column in columns[:-1])])
    return np.asarray(np.column_stack(columns) + offsets, dtype="int32")


class TokenNetwork(keras.Layer):
    """The top of an encoder, which attends to a post's tokens and to the background tokens."""

    def __init__(self, encoder: Encoder, dropout: float, tokens: int) -> None:
        super().__init__(dtype="float32")
        self.top = Top(encoder, dropout)
        self.tokens = self.add_weight((tokens, self.top.width), "zeros")
        self.head = dense(self.top.width, 1, "float32")
        self.built = True

    def logits(self, batch: Any, training: bool = False) -> Tensor:
        """The log-odds of hate."""
        extra = ops.take(self.tokens, batch["tokens"], axis=0)
        features, _ = self.top(batch, extra, training=training)
        return self.head(features)[:, 0]

    def loss(self, batch: Any) -> Tensor:
        """The mean cross-entropy."""
        logits = self.logits(batch, training=True)
        return ops.mean(ops.softplus(logits) - batch["label"] * logits)


@dataclass(frozen=True)
class BackgroundTokens:
    """An encoder with background tokens. The epoch with the lowest validation loss is kept."""

    uses_keras: ClassVar[bool] = True

    name: str
    encoder: EncoderSettings
    training: TrainingSettings
    with_id: bool = True

    @property
    def revision(self) -> str:
        """What identifies the pretrained weights."""
        return Encoder(self.encoder).pretrained

    @property
    def family(self) -> str:
        """Which training version its runs are published under."""
        return self.encoder.family

    def predict(self, task: Task) -> np.ndarray:
        """P(hate) for each of `task.rows`, but NaN for the training rows, which nothing reads."""
        try:
            return self._fit_and_predict(task)
        finally:
            release_memory()

    def _fit_and_predict(self, task: Task) -> np.ndarray:
        encoder, settings = Encoder(self.encoder), self.training
        rng = np.random.default_rng(task.seed)
        states = encoder.states(task.texts, task.store)
        tokens = token_ids(task.annotators, self.with_id)
        network = TokenNetwork(encoder, settings.dropout, int(tokens.max()) + 1)
        network.top.load(encoder.checkpoint)
        initialise(network.head, rng)
        reseed(network, rng)
        groups = [
            (network.top.trainable_variables, settings.encoder_rate),
            (network.head.trainable_variables, settings.head_rate),
            ([network.tokens], _TOKEN_RATE if encoder.frozen_layers else settings.head_rate),
        ]
        step, forward = Step(network, network.loss, groups), Compiled(network, network.logits)
        post, who = task.rows["post"].to_numpy(), task.rows["annotator"].to_numpy()
        labels, (train, validation, queries) = task.train["label"].to_numpy("float32"), task.parts
        batching = {"size": settings.batch_size, "extra": tokens.shape[1]}
        work = Work.of(
            "culture", (task.key, self.revision), settings={"model": self}, precision=encoder.dtype
        )
        bookmarks = Bookmarks.of(work, task.store, self.encoder)

        def logits(part: slice) -> np.ndarray:
            batches = Batches.to_predict(network.top, states, post[part], **batching)
            return batches.map(
                lambda inputs, rows: forward.run({**inputs, "tokens": tokens[who[part][rows]]})
            )

        batches = Batches.shuffled(
            network.top, states, post[train], epochs=settings.epochs, rng=rng, **batching
        )
        rates, best = warm_up_and_decay(len(batches)), np.inf
        result = np.full(len(post), np.nan)
        with enough_memory(settings.batch_size):
            for epoch in batches.by_epoch(settings.epochs):
                for number in bookmarks.epoch(step, epoch, f"  {self.name}"):
                    rows = batches.positions[number]
                    known = {"tokens": tokens[who[rows]], "label": labels[rows]}
                    step.update(batches.inputs(number) | known, float(rates[number]))
                scored = bookmarks.result(lambda: logits(validation))
                if (loss := log_loss(scored, task.validation["label"].to_numpy())) < best:
                    best, result[validation], weights = loss, scored, network.get_weights()
            network.set_weights(weights)
            result[queries] = logits(queries)
        bookmarks.finish()
        return np.asarray(expit(result))
