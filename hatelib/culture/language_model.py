"""A local instruction model, asked zero-shot or tuned with a soft prompt.

Both prompts ask for a one-token answer, so a reply is the likeliest next token.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops
from scipy.special import expit

from hatelib.culture.backbones import load_backbone, load_tokeniser
from hatelib.culture.prompts import Chat, Prompt
from hatelib.encoder import hub
from hatelib.encoder.allocator import release_memory
from hatelib.encoder.layers import Tensor
from hatelib.encoder.states import StatesInMemory, map_by_length, shuffled_batches
from hatelib.encoder.steps import Compiled, Step, warm_up_and_decay
from hatelib.progress import progress
from hatelib.runs.array_files import Arrays
from hatelib.runs.device import enough_memory
from hatelib.runs.naming import Work
from hatelib.runs.store import RunStore

_BATCH = 2  # Tuning keeps every layer's activations, most of a gigabyte for two prompts.
_MAX_TOKENS = 512
_SOFT_RATE = 0.02
_BLANKS = 2  # How many tokens of white space may come before a reply.
_FEW = 200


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
    """A Llama, Mistral or Qwen-like model, by its name on the hub or its folder.

    Its network is loaded for each piece of work and freed after it, so only one is ever held.
    """

    model: str
    store: RunStore
    half: bool = False

    @functools.cached_property
    def tokeniser(self) -> Any:
        """The model's own tokeniser."""
        return load_tokeniser(self.model)

    def _stored(self, kind: str, data: Any, title: str, compute: Callable[[Any], Arrays]) -> Arrays:
        def with_network() -> Arrays:
            try:
                with enough_memory(_BATCH):
                    return compute(load_backbone(self.model, self.half))
            finally:
                release_memory()

        key = (hub.revision(self.model), hub.vocabulary(self.model), self.half, data)
        title = f"{title} of {Path(self.model).name}"
        work = Work.of(
            kind,
            key,
            precision="auto",
            title=title,
            family="language model",
        )
        return self.store.result(work, with_network)

    def encode(self, chat: Chat) -> list[int]:
        """A chat's token ids. The start token is the template's or else the tokeniser's."""
        text = "\n\n".join(message["content"] for message in chat)
        if templated := bool(getattr(self.tokeniser, "chat_template", None)):
            text = self.tokeniser.apply_chat_template(
                chat, tokenize=False, add_generation_prompt=True
            )
        ids, half = self.tokeniser.encode(text, add_special_tokens=not templated), _MAX_TOKENS // 2
        # A very long post loses its middle, so that the question and its lead-in survive.
        return list(ids[:half] + ids[half:][-half:])

    def _is_blank(self, token: int) -> bool:
        return not self.tokeniser.decode([int(token)]).strip()

    def answer_token(self, answer: str) -> int:
        """The first token of an answer, after any bare space that the tokeniser puts before it."""
        ids = self.tokeniser.encode(answer, add_special_tokens=False)
        return int(next(token for token in ids if not self._is_blank(token)))

    def replies(self, chats: Sequence[Chat]) -> list[str]:
        """The likeliest first token of the reply to each chat, after any white space."""

        def compute(backbone: Any) -> Arrays:
            decoder, prompts = Decoder(backbone, 0), list(map(self.encode, chats))
            likeliest = Compiled(decoder, lambda batch: ops.argmax(decoder.next_token(batch), 1))
            widths, waiting = _widths(prompts, room=_BLANKS), list(range(len(prompts)))
            for _ in range(_BLANKS + 1):
                tokens = run_over(likeliest, [prompts[at] for at in waiting], widths)
                for at, token in zip(waiting, tokens, strict=True):
                    prompts[at].append(int(token))
                if not (waiting := [at for at in waiting if self._is_blank(prompts[at][-1])]):
                    break
            return {"replies": np.array([self.tokeniser.decode(each[-1:]) for each in prompts])}

        found = self._stored("replies", chats, f"{len(chats)} replies", compute)
        return list(found["replies"].tolist())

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

        def compute(backbone: Any) -> Arrays:
            decoder, rng = Decoder(backbone, vectors), np.random.default_rng(seed)
            no, yes = map(self.answer_token, prompt.answers)
            seen, unseen = (list(map(self.encode, chats)) for chats in (train, test))
            states, widths = _states(seen), _widths(seen)
            # Starting from the prompt's own first tokens keeps the input familiar to the model.
            opening = states.batch(np.array([0]), widths)["states"][0, :vectors]
            decoder.soft.assign(ops.cast(backbone.token_embedding(opening), "float32"))

            def odds(batch: Any) -> Tensor:
                logits = decoder.next_token(batch)
                return logits[:, yes] - logits[:, no]

            def loss(batch: Any) -> Tensor:
                z = odds(batch)
                return ops.mean(ops.softplus(z) - batch["label"] * z)

            step = Step(decoder, loss, [([decoder.soft], _SOFT_RATE)])
            batches = shuffled_batches(states.lengths, _BATCH, rng)
            rates = warm_up_and_decay(len(batches))
            for rows, rate in zip(progress(batches, "Tuning the soft prompt"), rates, strict=True):
                label = labels[rows].astype("float32")
                step.update({**states.batch(rows, widths), "label": label}, float(rate))
            return {"scores": expit(run_over(Compiled(decoder, odds), unseen, _widths(unseen)))}

        data = (prompt, train, labels, test, vectors, seed)
        return self._stored("soft_prompts", data, "A soft prompt", compute)["scores"]


def _states(prompts: Sequence[Sequence[int]]) -> StatesInMemory:
    return StatesInMemory([np.array(ids, dtype="int32") for ids in prompts])


def _widths(prompts: Sequence[Sequence[int]], room: int = 0) -> list[int]:
    """The widths to pad to. Each takes many seconds to compile, so a few prompts get one."""
    shares = (0.9, 1) if len(prompts) > _FEW else (1,)
    return sorted({int(np.quantile(list(map(len, prompts)), share)) + room for share in shares})


def run_over(function: Compiled, prompts: Sequence[Sequence[int]], widths: list[int]) -> np.ndarray:
    """A compiled function's value for each prompt."""
    states = _states(prompts)
    return map_by_length(
        lambda rows: function.run(states.batch(rows, widths)), states.lengths, _BATCH
    )
