"""The network behind `LanguageModel`. Importing this loads Keras."""

import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops
from keras_hub import models
from scipy.special import expit
from transformers import AutoConfig

from hatelib.encoder import hub
from hatelib.encoder.layers import Tensor
from hatelib.encoder.states import StatesInMemory, map_by_length, shuffled_batches
from hatelib.encoder.steps import Compiled, Step, warm_up_and_decay
from hatelib.progress import progress
from hatelib.runs.device import dtype_policy

BATCH = 2  # Tuning keeps every layer's activations, most of a gigabyte for two prompts.
_SOFT_RATE = 0.02
_BLANKS = 2  # How many tokens of white space may come before a reply.
_FEW = 200
_LARGE = 2e9  # Bytes of weights, past which a model is always held in half precision.


def _tiny_backbone() -> Any:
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


def load_backbone(model: str, half: bool) -> Any:
    """A model's network in KerasHub, with its weights in bfloat16 if `half` or if it is large."""
    if model == hub.TINY:
        return _tiny_backbone()
    folder = hub.fetch_model(model).absolute()
    half = half or sum(each.stat().st_size for each in hub.weight_files(folder)) > _LARGE
    # An older config leaves out whatever has its default value, which KerasHub does not know.
    defaults = json.loads(AutoConfig.from_pretrained(folder).to_json_string(use_diff=False))
    config = defaults | json.loads((folder / "config.json").read_bytes())
    with tempfile.TemporaryDirectory() as scratch:
        for path in folder.glob("model*.safetensors*"):
            (Path(scratch) / path.name).symlink_to(path)
        (Path(scratch) / "config.json").write_text(json.dumps(config), encoding="utf-8")
        return models.Backbone.from_preset(
            scratch,
            dtype="bfloat16" if half else dtype_policy("auto"),
            layer_norm_epsilon=config["rms_norm_eps"],  # KerasHub does not read Llama's.
        )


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


def reply(backbone: Any, prompts: list[list[int]], is_blank: Callable[[int], bool]) -> list[int]:
    """The likeliest first token of the reply to each prompt, after any white space."""
    decoder = Decoder(backbone, 0)
    likeliest = Compiled(decoder, lambda batch: ops.argmax(decoder.next_token(batch), 1))
    widths, waiting = _widths(prompts, room=_BLANKS), list(range(len(prompts)))
    for _ in range(_BLANKS + 1):
        tokens = run_over(likeliest, [prompts[at] for at in waiting], widths)
        for at, token in zip(waiting, tokens, strict=True):
            prompts[at].append(int(token))
        if not (waiting := [at for at in waiting if is_blank(prompts[at][-1])]):
            break
    return [each[-1] for each in prompts]


def tune(
    decoder: Decoder,
    answers: Sequence[int],
    train: list[list[int]],
    labels: np.ndarray,
    seed: int,
) -> Callable[[list[list[int]]], np.ndarray]:
    """Tune a decoder's soft prompt for one epoch. The result gives prompts their P(hate).

    `answers` are the tokens that mean not hate and hate, and the log-odds are those between them.
    """
    (no, yes), states, widths = answers, _states(train), _widths(train)
    # Starting from the prompt's own first tokens keeps the input familiar to the model.
    opening = states.batch(np.array([0]), widths)["states"][0, : decoder.soft.shape[0]]
    decoder.soft.assign(ops.cast(decoder.backbone.token_embedding(opening), "float32"))

    def odds(batch: Any) -> Tensor:
        logits = decoder.next_token(batch)
        return logits[:, yes] - logits[:, no]

    def loss(batch: Any) -> Tensor:
        z = odds(batch)
        return ops.mean(ops.softplus(z) - batch["label"] * z)

    step = Step(decoder, loss, [([decoder.soft], _SOFT_RATE)])
    batches = shuffled_batches(states.lengths, BATCH, np.random.default_rng(seed))
    rates = warm_up_and_decay(len(batches))
    for rows, rate in zip(progress(batches, "Tuning the soft prompt"), rates, strict=True):
        label = labels[rows].astype("float32")
        step.update({**states.batch(rows, widths), "label": label}, float(rate))
    return lambda test: expit(run_over(Compiled(decoder, odds), test, _widths(test)))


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
        lambda rows: function.run(states.batch(rows, widths)), states.lengths, BATCH
    )
