"""The usual tools' side of each task. This runs in the peers' environment, without hatelib."""

import json
import re
from pathlib import Path

import numpy as np
import work


def tag() -> work.Timed:
    inputs = work.inputs()
    vocabulary, counts = inputs["tagger"]
    lines = Path(vocabulary).read_bytes().decode().split("\n")[:-1]
    row = {line.split("\t")[-1].strip(): at for at, line in enumerate(lines)}
    table, tokens = np.loadtxt(counts), re.compile(inputs["tokens"], re.VERBOSE)
    table = (table + 1) / table.sum(axis=0)

    def shares(text: str) -> np.ndarray | None:
        words = tokens.findall(text.lower())
        known = [row[word] for word in words if word in row]
        if not known or len(known) / len(words) < 0.2:
            return None
        likelihood = table[known]
        q = likelihood / likelihood.sum(axis=1, keepdims=True)
        total = q.sum(axis=0)
        for _ in range(4):
            for i in range(len(q)):
                total -= q[i]
                q[i] = likelihood[i] * (total + 1)
                q[i] /= q[i].sum()
                total += q[i]
        return total / total.sum()

    return lambda: work.timed(lambda: [shares(text) for text in inputs["raw"]])


def _sorted_batches(inputs: dict, count: int):
    """The first `count` sample tweets as batches of similar lengths, each padded to its longest."""
    import torch
    from transformers import AutoTokenizer

    tokeniser, rows = AutoTokenizer.from_pretrained(inputs["model"]), inputs["sample"][:count]

    def batches():
        ids = tokeniser([inputs["text"][at] for at in rows], truncation=True, max_length=128)
        order = np.argsort([len(each) for each in ids["input_ids"]])
        for start in range(0, count, work.BATCH):
            chosen = order[start : start + work.BATCH]
            tokens = {"input_ids": [ids["input_ids"][at] for at in chosen]}
            labels = torch.tensor([inputs["label"][rows[at]] for at in chosen])
            yield tokeniser.pad(tokens, return_tensors="pt"), labels

    return batches


def encode(*options: str) -> work.Timed:
    import torch
    from transformers import AutoModel

    inputs = work.inputs()
    model = AutoModel.from_pretrained(inputs["model"], add_pooling_layer=False).eval()
    model = torch.compile(model, dynamic=True) if "compiled" in options else model
    batches = _sorted_batches(inputs, work.ENCODED)

    @torch.inference_mode()
    def run() -> list:
        return [model(**tokens).last_hidden_state for tokens, _ in batches()]

    return lambda: work.timed(run)


def finetune(*options: str) -> work.Timed:
    import torch
    from transformers import AutoModelForSequenceClassification

    inputs = work.inputs()
    # hatelib has no dropout on attention weights, and without it PyTorch's fused attention runs.
    model = AutoModelForSequenceClassification.from_pretrained(
        inputs["model"], num_labels=3, attention_probs_dropout_prob=0
    ).train()
    optimiser = torch.optim.Adam(model.parameters(), lr=2e-5, fused=True)
    model = torch.compile(model, dynamic=True) if "compiled" in options else model
    batches = _sorted_batches(inputs, work.TUNED)

    def run() -> None:
        for tokens, labels in batches():
            model(**tokens, labels=labels).loss.backward()
            optimiser.step()
            optimiser.zero_grad()

    return lambda: work.timed(run)


def train_top(*options: str) -> work.Timed:
    from peer_top import Run

    run = Run(folded="folded" in options, compiled="compiled" in options)
    return lambda: work.timed(run)


def factorise() -> work.Timed:
    import pandas as pd
    from scipy import sparse
    from surprise import SVD, Dataset, Reader

    cells = sparse.load_npz("matrix.npz").tocoo()
    table = pd.DataFrame({"row": cells.row, "post": cells.col, "value": cells.data})
    data = Dataset.load_from_df(table, Reader(rating_scale=(0, 100))).build_full_trainset()
    model = SVD(n_factors=128, lr_all=0.01, reg_all=0.01, random_state=0)

    def run() -> float:
        seconds = work.timed(lambda: model.fit(data))

        total, post_sizes = 0.0, model.bi**2 + (model.qi**2).sum(axis=1)
        for row, rated in data.ur.items():
            posts, values = map(np.array, zip(*rated, strict=True))
            p, bias = model.pu[row], model.bu[row]
            errors = values - data.global_mean - bias - model.bi[posts] - model.qi[posts] @ p
            total += (errors**2 + 0.01 * (bias**2 + p @ p + post_sizes[posts])).sum()
        Path("peer_loss.json").write_text(json.dumps(total / data.n_ratings))
        return seconds

    return run


def intervals() -> work.Timed:
    from fairlearn.metrics import MetricFrame, false_positive_rate, true_positive_rate
    from sklearn.metrics import accuracy_score

    inputs = work.inputs()
    labels, predicted = work.noisy_predictions(inputs["label"])
    return lambda: work.timed(
        lambda: (
            MetricFrame(
                metrics={
                    "fpr": false_positive_rate,
                    "recall": true_positive_rate,
                    "accuracy": accuracy_score,
                },
                y_true=labels,
                y_pred=predicted,
                sensitive_features=inputs["dialect"],
                n_boot=work.RESAMPLES,
                ci_quantiles=[0.025, 0.975],
            ).by_group_ci
        )
    )


if __name__ == "__main__":
    work.serve(globals())
