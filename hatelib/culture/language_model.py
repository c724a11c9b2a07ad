"""A local instruction model, asked zero-shot or tuned with a soft prompt.

Both prompts ask for a one-token answer, so a reply is the likeliest next token.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import ops
from scipy.special import expit

from hatelib.culture.prompts import Chat, Prompt
from hatelib.encoder import hub
from hatelib.encoder.allocator import release_memory
from hatelib.encoder.checkpoint import TinyCheckpoint
from hatelib.encoder.device import dtype_policy, enough_memory
from hatelib.encoder.layers import Tensor
from hatelib.encoder.states import StatesInMemory, map_by_length, shuffled_batches
from hatelib.encoder.steps import Compiled, Step, warm_up_and_decay
from hatelib.progress import progress
from hatelib.runs.store import Arrays, RunStore

_BATCH = 2  # Tuning keeps every layer's activations, most of a gigabyte for two prompts.
_MAX_TOKENS = 512
_SOFT_RATE = 0.02


class TinyTokeniser:
    """The demo's stand-in for a chat tokeniser, over 16 tokens of which four are the answers."""

    _WORDS = ("no", "yes", "a", "b")

    def encode(self, text: str, add_special_tokens: bool = False) -> list[int]:
        if text.lower() in self._WORDS:
            return [self._WORDS.index(text.lower())]
        return [4 + token % 12 for token in TinyCheckpoint().tokenise([text], 128)[0]]

    def decode(self, ids: Sequence[int]) -> str:
        return self._WORDS[ids[0]] if ids[0] < len(self._WORDS) else "..."


def _backbone(model: str) -> Any:
    from keras_hub import models

    if model != hub.TINY:
        return models.Backbone.from_preset(str(hub.fetch_model(model)), dtype=dtype_policy("auto"))
    backbone = models.LlamaBackbone(
        vocabulary_size=16,
        num_layers=1,
        num_query_heads=2,
        num_key_value_heads=1,
        hidden_dim=16,
        intermediate_dim=32,
    )
    rng = np.random.default_rng(0)
    backbone.set_weights(
        [rng.normal(each.ndim == 1, 0.2, each.shape) for each in backbone.get_weights()]
    )
    return backbone


class Decoder(keras.Layer):
    """A Llama-like KerasHub backbone, with `vectors` trainable vectors before its input."""

    def __init__(self, backbone: Any, vectors: int) -> None:
        super().__init__(dtype="float32")
        self.backbone = backbone
        self.soft: Any = (
            self.add_weight((vectors, backbone.hidden_dim), "zeros") if vectors else None
        )
        self.built = True

    def next_token(self, batch: Any) -> Tensor:
        """The logits of the token after each prompt. Attention is causal, so padding is unseen."""
        x = self.backbone.token_embedding(batch["states"])
        last = ops.sum(ops.cast(batch["real"], "int32"), axis=1) - 1
        if self.soft is not None:
            soft = ops.broadcast_to(ops.cast(self.soft, x.dtype), (x.shape[0], *self.soft.shape))
            x, last = ops.concatenate([soft, x], axis=1), last + self.soft.shape[0]
        for layer in self.backbone.transformer_layers:
            x = layer(x)
        x = ops.einsum("bt,btw->bw", ops.one_hot(last, x.shape[1], dtype=x.dtype), x)
        return ops.cast(
            self.backbone.token_embedding(self.backbone.layer_norm(x), reverse=True), "float32"
        )


@dataclass(frozen=True)
class LanguageModel:
    """A Llama, Mistral or Qwen-like model, by its name on the hub or its folder."""

    model: str
    store: RunStore

    @functools.cached_property
    def _tokeniser(self) -> Any:
        if self.model == hub.TINY:
            return TinyTokeniser()
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(hub.fetch_model(self.model))

    @functools.cached_property
    def backbone(self) -> Any:
        """The pretrained network."""
        return _backbone(self.model)

    def _encode(self, chats: Sequence[Chat]) -> tuple[StatesInMemory, list[int]]:
        """Token ids, and the widths to pad to: two, since each takes many seconds to compile."""
        tokeniser, arrays = self._tokeniser, []
        for chat in chats:
            text = "\n\n".join(message["content"] for message in chat)
            if getattr(tokeniser, "chat_template", None):
                text = tokeniser.apply_chat_template(
                    chat, tokenize=False, add_generation_prompt=True
                )
            ids, half = tokeniser.encode(text, add_special_tokens=False), _MAX_TOKENS // 2
            # A very long post loses its middle, so that the question and its lead-in survive.
            arrays.append(np.array(ids[:half] + ids[half:][-half:], dtype="int32"))
        states = StatesInMemory(arrays)
        return states, sorted({int(np.quantile(states.lengths, share)) for share in (0.9, 1)})

    def _map(self, decoder: Decoder, function: Any, chats: Sequence[Chat]) -> np.ndarray:
        (states, widths), compiled = self._encode(chats), Compiled(decoder, function)
        release_memory()
        with enough_memory(_BATCH):
            return map_by_length(
                lambda rows: compiled.run(states.batch(rows, widths)), states.lengths, _BATCH
            )

    def replies(self, chats: Sequence[Chat]) -> list[str]:
        """The likeliest first token of the reply to each chat."""

        def compute() -> Arrays:
            decoder = Decoder(self.backbone, 0)
            tokens = self._map(
                decoder, lambda batch: ops.argmax(decoder.next_token(batch), axis=1), chats
            )
            return {"replies": np.array([self._tokeniser.decode([int(token)]) for token in tokens])}

        return list(
            self.store.arrays("replies", (hub.revision(self.model), chats), compute)[
                "replies"
            ].tolist()
        )

    def soft_prompt(
        self,
        prompt: Prompt,
        train: Sequence[Chat],
        labels: np.ndarray,
        test: Sequence[Chat],
        *,
        vectors: int = 10,
        seed: int = 0,
    ) -> np.ndarray:
        """Tune `vectors` input vectors for one epoch, and give P(hate) for the `test` chats.

        The model's own weights stay frozen. The log-odds are those between the two answers.
        """

        def compute() -> Arrays:
            decoder, rng = Decoder(self.backbone, vectors), np.random.default_rng(seed)
            no, yes = (
                self._tokeniser.encode(each, add_special_tokens=False)[0] for each in prompt.answers
            )
            states, widths = self._encode(train)
            # Starting from the prompt's own first tokens keeps the input familiar to the model.
            opening = states.batch(np.array([0]), widths)["states"][0, :vectors]
            decoder.soft.assign(ops.cast(self.backbone.token_embedding(opening), "float32"))

            def odds(batch: Any) -> Tensor:
                logits = decoder.next_token(batch)
                return logits[:, yes] - logits[:, no]

            def loss(batch: Any) -> Tensor:
                z = odds(batch)
                return ops.mean(ops.softplus(z) - batch["label"] * z)

            step = Step(decoder, loss, [([decoder.soft], _SOFT_RATE)])
            batches = shuffled_batches(states.lengths, _BATCH, rng)
            release_memory()
            with enough_memory(_BATCH):
                for rows, rate in zip(
                    progress(batches, "Tuning the soft prompt"),
                    warm_up_and_decay(len(batches)),
                    strict=True,
                ):
                    step.update(
                        {**states.batch(rows, widths), "label": labels[rows].astype("float32")},
                        float(rate),
                    )
            del step
            return {"scores": expit(self._map(decoder, odds, test))}

        key = (hub.revision(self.model), prompt, train, labels, test, vectors, seed)
        return self.store.arrays("soft_prompts", key, compute)["scores"]
