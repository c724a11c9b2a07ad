"""Loading a language model's tokeniser and network."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hatelib.encoder import hub
from hatelib.encoder.checkpoint import TinyCheckpoint
from hatelib.runs.device import dtype_policy

_LARGE = 2e9  # Bytes of weights, past which a model is always held in half precision.


class TinyTokeniser:
    """The demo's stand-in for a chat tokeniser, over 16 tokens of which four are the answers."""

    _WORDS = ("no", "yes", "a", "b")

    def encode(self, text: str, add_special_tokens: bool = False) -> list[int]:
        if text.lower() in self._WORDS:
            return [self._WORDS.index(text.lower())]
        return [4 + token % 12 for token in TinyCheckpoint().tokenise([text], 128)[0]]

    def decode(self, ids: Sequence[int]) -> str:
        return self._WORDS[ids[0]] if ids[0] < len(self._WORDS) else "..."


def load_tokeniser(model: str) -> Any:
    """A model's tokeniser."""
    if model == hub.TINY:
        return TinyTokeniser()
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(hub.fetch_model(model))


def _tiny_backbone() -> Any:
    from keras_hub import models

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
    from keras_hub import models
    from transformers import AutoConfig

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
