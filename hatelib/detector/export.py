"""Writing a trained network as an ordinary transformers folder, which needs no hatelib to run."""

import copy
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from scipy.special import logit

from hatelib.debias.network import Network
from hatelib.encoder import hub
from hatelib.encoder.backend import keras
from hatelib.encoder.checkpoint import Checkpoint
from hatelib.encoder.encoder import Encoder
from hatelib.encoder.layers import get_matrices
from hatelib.errors import HatelibError
from hatelib.files import room_for
from hatelib.profiles import TrainingSettings

FOLDER_FORMAT = 1
# Their classifiers are two dense layers with a tanh between, as ours is. DistilBERT's has a ReLU.
_CLASSES = {
    "bert": "BertForSequenceClassification",
    "roberta": "RobertaForSequenceClassification",
    "xlm-roberta": "XLMRobertaForSequenceClassification",
}
_KINDS = ("weight", "bias")


def check_exportable(encoder: Encoder) -> None:
    """Refuse, before any training, a model that transformers could not run as we train it."""
    model = encoder.settings.model
    if model == hub.TINY or encoder.checkpoint.config.model_type not in _CLASSES:
        raise HatelibError(
            f"{model} cannot be written as a transformers classifier. Start from a BERT or a "
            "RoBERTa, such as distilbert/distilroberta-base if you want a small one."
        )


def check_folder(folder: Path, overwrite: bool) -> None:
    """Refuse to write into a folder that holds anything, unless it is a model of ours."""
    if folder.exists() and not folder.is_dir():
        raise HatelibError(f"{folder} is a file, and a model needs a folder. Choose another name.")
    if not folder.exists() or not any(folder.iterdir()):
        return
    try:
        is_ours = "hatelib" in json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError):
        is_ours = False
    if not is_ours:
        raise HatelibError(
            f"{folder} holds files, and they are not a model that hatelib wrote. Choose another "
            "folder, or empty this one."
        )
    if not overwrite:
        raise HatelibError(
            f"{folder} already holds a model. Choose another folder or, to replace it, add "
            "--overwrite (overwrite=True in Python)."
        )


def moved_to_half(scores: np.ndarray, threshold: float) -> np.ndarray:
    """Scores as the written model gives them: in the same order, with `threshold` moved to 0.5.

    >>> moved_to_half(np.array([0.0, 0.5, 0.8, 1.0]), threshold=0.8).round(2).tolist()
    [0.0, 0.2, 0.5, 1.0]
    """
    above, below = scores * (1 - threshold), (1 - scores) * threshold
    return np.asarray(above / (above + below))


def _named(
    checkpoint: Checkpoint, part: str, index: int | None, layer: keras.Layer
) -> dict[str, np.ndarray]:
    """A layer's arrays as PyTorch names and lays them out. A key has no bias of ours to give."""
    arrays = zip(_KINDS, get_matrices(layer), strict=False)
    return {checkpoint.name_of(part, index, kind): array.T for kind, array in arrays}


def _encoder_weights(checkpoint: Checkpoint, network: Network) -> dict[str, np.ndarray]:
    """The pretrained arrays, with those that were trained in their place."""
    weights, top = checkpoint.encoder_weights(), network.encoder
    for block in (*top.blocks, top.last):
        for part, layer in block.parts().items():
            weights |= _named(checkpoint, part, block.index, layer)
    if top.embeddings is not None:
        weights |= _named(checkpoint, "norm", None, top.embeddings.norm)
        weights[checkpoint.name_of("tokens")] = np.asarray(top.embeddings.tokens)
        # Ours have the first token type added in, and lack the rows that RoBERTa never uses.
        positions = np.asarray(top.embeddings.positions) - checkpoint.weight("types")[0]
        weights[checkpoint.name_of("positions")][-len(positions) :] = positions
    return weights


def write_model(
    folder: Path,
    encoder: Encoder,
    training: TrainingSettings,
    weights: Sequence[np.ndarray],
    *,
    labels: Sequence[str],
    threshold: float,
    card: str,
) -> None:
    """Write a classifier of two `labels`, its tokeniser and its model `card`.

    transformers answers with the likelier label, and knows of no threshold. So the second label's
    log-odds are lowered by just enough to make it the likelier from `threshold` up.
    """
    checkpoint, network = encoder.checkpoint, Network(encoder, training, classes=2)
    network.set_weights(weights)
    arrays = _encoder_weights(checkpoint, network)
    arrays |= _named(checkpoint, "pool", None, network.classifier.hidden)
    arrays |= _named(checkpoint, "labels", None, network.classifier.logits)
    bias = checkpoint.name_of("labels", kind="bias")
    arrays[bias] = arrays[bias] - np.array([0, logit(threshold)])

    config = copy.deepcopy(checkpoint.config)
    family = config.model_type.removeprefix("xlm-")
    stored = {}
    for name, array in arrays.items():
        full_name = name if name.startswith("classifier.") else f"{family}.{name}"
        stored[full_name] = np.ascontiguousarray(array, "float32")
    vars(config).pop("function_to_apply", None)  # The model that we started from may have had one.
    config.update(
        {
            "architectures": [_CLASSES[config.model_type]],
            "id2label": dict(enumerate(labels)),
            "label2id": {label: number for number, label in enumerate(labels)},
            "problem_type": "single_label_classification",
            "dtype": "float32",
            "hatelib": {"format": FOLDER_FORMAT},
        }
    )
    with room_for(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.resolve().parent) as temporary:
            scratch = Path(temporary)
            save_file(stored, scratch / "model.safetensors", metadata={"format": "pt"})
            config.save_pretrained(scratch)
            checkpoint.save_tokeniser(scratch)
            (scratch / "README.md").write_text(card, encoding="utf-8")
            # safetensors lets only its owner read a file, and a model is meant to be shared.
            (scratch / "model.safetensors").chmod((scratch / "README.md").stat().st_mode)
            for file in sorted(scratch.iterdir(), key=lambda file: file.name != "config.json"):
                file.replace(folder / file.name)
