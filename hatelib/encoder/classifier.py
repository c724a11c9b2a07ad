"""A fine-tuned BERT, RoBERTa or DistilBERT classifier, run from its weights and no other file."""

import functools
from collections.abc import Sequence

import numpy as np
from scipy.special import expit, softmax

from hatelib.encoder.checkpoint import Checkpoint
from hatelib.encoder.trunk import Trunk
from hatelib.errors import HatelibError

_ROW_WIDTH = 128


class Classifier:
    """A sequence classifier, by its name on the hub or its folder. `outputs` are its labels."""

    def __init__(self, model: str) -> None:
        self._checkpoint = checkpoint = Checkpoint(model)
        config = checkpoint.config
        kinds = config.architectures or ["ForSequenceClassification"]
        headed = checkpoint.has("pool") and checkpoint.has("labels")
        if not (headed and any(kind.endswith("ForSequenceClassification") for kind in kinds)):
            raise HatelibError(
                f"{model} does not classify whole texts. Choose a model that was fine-tuned for "
                "sequence classification."
            )
        self.outputs = [str(name) for _, name in sorted(config.id2label.items())]
        self.multi_label = (
            config.problem_type == "multi_label_classification"
            or getattr(config, "function_to_apply", "") == "sigmoid"
            or len(self.outputs) == 1
        )
        self.max_length = checkpoint.architecture.positions
        self._trunk = functools.lru_cache(maxsize=2)(
            lambda width: Trunk(checkpoint, checkpoint.architecture.layers, width, "float32")
        )

    def tokenise(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's token ids, as many as the model can read."""
        return self._checkpoint.tokenise(texts, self.max_length)

    def logits(self, tokens: Sequence[Sequence[int]]) -> np.ndarray:
        """A (texts, outputs) array."""
        checkpoint, lengths = self._checkpoint, np.array([len(ids) for ids in tokens])
        first = np.zeros((len(tokens), checkpoint.architecture.width), "float32")
        # Attention costs the square of a row's width, so short texts are packed in short rows.
        widths = np.where(lengths <= _ROW_WIDTH, _ROW_WIDTH, self.max_length)
        for width in np.unique(widths):
            (chosen,) = np.nonzero(widths == width)
            states = self._trunk(int(width)).encode([tokens[at] for at in chosen.tolist()])
            first[chosen] = states[np.cumsum(lengths[chosen]) - lengths[chosen]]

        def dense(x: np.ndarray, part: str) -> np.ndarray:
            return x @ checkpoint.weight(part).T + checkpoint.weight(part, kind="bias")

        pooled = dense(first, "pool")
        distilled = checkpoint.config.model_type == "distilbert"
        return dense(np.maximum(pooled, 0) if distilled else np.tanh(pooled), "labels")

    def probabilities(self, tokens: Sequence[Sequence[int]]) -> np.ndarray:
        """Each output's probability: on its own if `multi_label`, or else as a share of 1."""
        logits = self.logits(tokens).astype(float)
        return np.asarray(expit(logits) if self.multi_label else softmax(logits, axis=1))
