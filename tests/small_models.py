"""Small randomly initialised models, and their outputs in transformers' PyTorch code.

Run this file with PyTorch installed to write reference/small_models.json again. Only transformers 4
has TwHIN-BERT's relative positions, so under that version it writes their entry and no other. The
tests rebuild the same weights from a seed, so they need neither PyTorch nor stored weights.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast, __version__

REFERENCE = Path(__file__).parent / "reference" / "small_models.json"
TEXTS = ["the kite is up", "up", "the the kite is is up kite"]
WORDS = ["<s>", "<pad>", "the", "kite", "is", "up", "</s>"]
SHAPE = {
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_attention_heads": 4,
    "num_hidden_layers": 2,
}
TEXT = {
    **SHAPE,
    "vocab_size": 7,
    "max_position_embeddings": 20,
    "bos_token_id": 0,
    "pad_token_id": 1,
    "eos_token_id": 6,
}
CONFIGS = {
    "bert": TEXT,
    "roberta": TEXT,
    "twhin": {**TEXT, "model_type": "bert", "position_embedding_type": "relative_key"},
    "distilbert": {**TEXT, "hidden_dim": 24},
    "clip": {
        "text_config": TEXT,
        "vision_config": {**SHAPE, "image_size": 32},
        "projection_dim": 8,
    },
}


def write_model(folder, family, shapes, **config):
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(0, 0.4, shape).astype("float32") for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(
        json.dumps({"model_type": family, **CONFIGS[family], **config})
    )
    tokeniser = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "<pad>"))
    tokeniser.pre_tokenizer = pre_tokenizers.Whitespace()
    tokeniser.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", None, [("<s>", 0), ("</s>", 6)]
    )
    PreTrainedTokenizerFast(tokenizer_object=tokeniser).save_pretrained(folder)


def describe(family):
    import torch
    from transformers import AutoConfig, AutoModel

    blank = AutoModel.from_config(AutoConfig.for_model(**{"model_type": family, **CONFIGS[family]}))
    shapes = {
        name: list(each.shape)
        for name, each in blank.state_dict().items()
        if each.ndim and "vis" not in name
    }
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        write_model(Path(folder), family, shapes)
        model = AutoModel.from_pretrained(folder).eval()
        ids = [torch.tensor([[0, *map(WORDS.index, text.split()), 6]]) for text in TEXTS]
        if family == "clip":
            outputs = [
                model.text_projection(model.text_model(each).pooler_output)[0] for each in ids
            ]
            return {"shapes": shapes, "embeddings": [each.tolist() for each in outputs]}
        states = [model(each).last_hidden_state[0] for each in ids]
        return {
            "shapes": shapes,
            "embeddings": [each.mean(0).tolist() for each in states],
            "first_token": [each[0].tolist() for each in states],
        }


def describe_classifier(family):
    import torch
    from transformers import AutoConfig
    from transformers import AutoModelForSequenceClassification as Auto

    blank = Auto.from_config(AutoConfig.for_model(family, **CONFIGS[family], num_labels=3))
    shapes = {name: list(each.shape) for name, each in blank.state_dict().items()}
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        write_model(Path(folder), family, shapes, num_labels=3)
        model = Auto.from_pretrained(folder).eval()
        ids = [torch.tensor([[0, *map(WORDS.index, text.split()), 6]]) for text in TEXTS]
        return {"shapes": shapes, "logits": [model(each).logits[0].tolist() for each in ids]}


if __name__ == "__main__":
    found = json.loads(REFERENCE.read_text())
    if __version__.startswith("4."):
        found["twhin"] = describe("twhin")
    else:
        found |= {each: describe(each) for each in ("bert", "roberta", "distilbert", "clip")}
        for each in ("bert", "roberta", "distilbert"):
            found[f"{each} classifier"] = describe_classifier(each)
    REFERENCE.write_text(json.dumps(found) + "\n")
