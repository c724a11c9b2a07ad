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
from hatelib.encoder.device import enough_memory
from hatelib.encoder.encoder import Encoder
from hatelib.encoder.layers import Tensor, dense
from hatelib.encoder.states import map_by_length, shuffled_batches
from hatelib.encoder.steps import Compiled, Step, initialise, reseed, warm_up_and_decay
from hatelib.encoder.top import Top
from hatelib.profiles import EncoderSettings, TrainingSettings
from hatelib.progress import progress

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
        labels, lengths = task.train["label"].to_numpy("float32"), network.top.sizes(states, post)
        train, validation, queries = task.parts

        def inputs(rows: np.ndarray) -> dict[str, np.ndarray]:
            batch = network.top.batch(states, post[rows], extra=tokens.shape[1])
            return {**batch, "tokens": tokens[who[rows]]}

        def logits(part: slice) -> np.ndarray:
            return map_by_length(
                lambda rows: forward.run(inputs(rows + part.start)),
                lengths[part],
                settings.batch_size,
            )

        epochs = [
            shuffled_batches(lengths[train], settings.batch_size, rng)
            for _ in range(settings.epochs)
        ]
        rates, best = iter(warm_up_and_decay(sum(map(len, epochs)))), np.inf
        result = np.full(len(post), np.nan)
        with enough_memory(settings.batch_size):
            for batches in epochs:
                for rows in progress(batches, f"  {self.name}", inner=True):
                    step.update({**inputs(rows), "label": labels[rows]}, float(next(rates)))
                scored = logits(validation)
                if (loss := log_loss(scored, task.validation["label"].to_numpy())) < best:
                    best, result[validation], weights = loss, scored, network.get_weights()
            network.set_weights(weights)
            result[queries] = logits(queries)
        return np.asarray(expit(result))
