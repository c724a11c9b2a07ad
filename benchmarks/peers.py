"""The usual tools' side of each task. This runs in the peers' environment, without hatelib."""

import json
import re
import sys
import time
from pathlib import Path

import numpy as np
import work


def tag() -> float:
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

    return work.timed(lambda: [shares(text) for text in inputs["raw"]])


class Roberta:
    """RoBERTa-base in transformers, with batches padded to their longest text."""

    def __init__(self, inputs: dict) -> None:
        import torch
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        torch.manual_seed(0)
        self.torch, self.texts, self.labels = torch, inputs["text"], torch.tensor(inputs["label"])
        self.tokeniser = AutoTokenizer.from_pretrained(inputs["model"])
        self.model = AutoModelForSequenceClassification.from_pretrained(
            inputs["model"], num_labels=3
        )
        self.optimiser = torch.optim.AdamW(self.model.parameters(), lr=2e-5, fused=True)

    def batches(self, rows: list[int]):
        for start in range(0, len(rows), work.BATCH):
            chosen = rows[start : start + work.BATCH]
            texts = [self.texts[at] for at in chosen]
            tokens = self.tokeniser(
                texts, padding=True, truncation=True, max_length=128, return_tensors="pt"
            )
            yield tokens, self.labels[chosen]

    def accuracy(self, rows: list[int]) -> float:
        self.model.eval()
        with self.torch.inference_mode():
            hits = sum((self.model(**x).logits.argmax(1) == y).sum() for x, y in self.batches(rows))
        return float(hits) / len(rows)

    def train(self, rows: list[int]) -> None:
        self.model.train()
        for tokens, labels in self.batches(rows):
            self.model(**tokens, labels=labels).loss.backward()
            self.optimiser.step()
            self.optimiser.zero_grad()


def encode() -> float:
    model = Roberta(work.inputs())
    model.accuracy(list(range(work.BATCH)))
    return work.timed(lambda: model.accuracy(list(range(work.ENCODED))))


def finetune() -> float:
    model = Roberta(work.inputs())
    model.train(list(range(work.BATCH)))
    return work.timed(lambda: model.train(list(range(work.TUNED))))


def to_accuracy() -> float:
    """Checks that fall short are off the clock, so the peer pays for one, as if it knew when."""
    inputs, began, wasted = work.inputs(), time.perf_counter(), 0.0
    model, stride = Roberta(inputs), work.STRIDE
    validation = sorted(inputs["validation"], key=lambda at: len(inputs["text"][at]))
    for start in range(0, len(inputs["train"]), stride):
        model.train(inputs["train"][start : start + stride])
        checked = time.perf_counter()
        accuracy = model.accuracy(validation)
        print(f"{accuracy:.1%} after {start + stride:,} tweets", file=sys.stderr)
        if accuracy >= work.ACCURACY:
            return time.perf_counter() - began - wasted
        wasted += time.perf_counter() - checked
    sys.exit("The peer did not reach the accuracy in one epoch.")


def factorise() -> float:
    import pandas as pd
    from scipy import sparse
    from surprise import SVD, Dataset, Reader

    cells = sparse.load_npz("matrix.npz").tocoo()
    table = pd.DataFrame({"row": cells.row, "post": cells.col, "value": cells.data})
    data = Dataset.load_from_df(table, Reader(rating_scale=(0, 100))).build_full_trainset()
    model = SVD(n_factors=128, lr_all=0.01, reg_all=0.01, random_state=0)
    seconds = work.timed(lambda: model.fit(data))

    total, post_sizes = 0.0, model.bi**2 + (model.qi**2).sum(axis=1)
    for row, rated in data.ur.items():
        posts, values = map(np.array, zip(*rated, strict=True))
        p, bias = model.pu[row], model.bu[row]
        errors = values - data.global_mean - bias - model.bi[posts] - model.qi[posts] @ p
        total += (errors**2 + 0.01 * (bias**2 + p @ p + post_sizes[posts])).sum()
    Path("peer_loss.json").write_text(json.dumps(total / data.n_ratings))
    return seconds


def intervals() -> float:
    from fairlearn.metrics import MetricFrame, false_positive_rate, true_positive_rate
    from sklearn.metrics import accuracy_score

    inputs = work.inputs()
    labels, predicted = work.noisy_predictions(inputs["label"])
    return work.timed(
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
    print(globals()[sys.argv[1]]())
