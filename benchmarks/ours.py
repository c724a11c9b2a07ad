"""hatelib's side of each task."""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import work
from scipy import sparse

from hatelib import dialect
from hatelib.culture import Factoriser
from hatelib.culture.combinations import find_combinations
from hatelib.culture.matrix import propagate, tf_idf
from hatelib.culture.splits import split
from hatelib.data import sources
from hatelib.data.annotations import load_annotations
from hatelib.data.cleaning import decode
from hatelib.data.corpora import DAVIDSON, Corpus, load_corpus, prepare
from hatelib.data.labels import BINARY
from hatelib.data.sampling import make_splits
from hatelib.encoder import hub
from hatelib.encoder.encoder import Encoder
from hatelib.metrics import group_metrics
from hatelib.profiles import EncoderSettings, get_profile
from hatelib.store import RunStore


def prepare_inputs() -> float:
    tweets = prepare(load_corpus()).tweets.sample(frac=1, random_state=0).reset_index(drop=True)
    fold = make_splits(tweets, 3, 0).query("fold == 0")
    inputs = {
        "raw": tweets["raw"].map(decode).tolist(),
        "text": tweets["text"].tolist(),
        "label": DAVIDSON.codes(tweets["label"]).tolist(),
        "dialect": tweets["dialect"].fillna("").tolist(),
        **{part: rows["row"].tolist() for part, rows in fold.groupby("part")},
        "model": str(hub.fetch_model(EncoderSettings().model)),
        "tagger": [
            str(sources.fetch(f"twitteraae/model_{name}.txt")) for name in ("vocab", "count_table")
        ],
        "tokens": dialect._TOKEN.pattern,
    }
    Path("inputs.json").write_text(json.dumps(inputs), encoding="utf-8")

    data = load_annotations()
    train = data.records[split(data.records, "annotation", 0) == "train"]
    found = find_combinations(data.annotators)
    row = found.rows(train["annotator"].to_numpy())
    members = found.members[np.flatnonzero(row >= 0)]
    counts = propagate(members, train, len(data.texts))
    sparse.save_npz(
        "matrix.npz", tf_idf(*counts, np.ones(members.shape[0]), "share"), compressed=False
    )
    np.save("row.npy", row[row >= 0])
    return 0


def tag() -> float:
    texts, tagger = work.inputs()["raw"], dialect.published_tagger()
    return work.timed(lambda: tagger.tag(texts))


def encode() -> float:
    texts, encoder = work.inputs()["text"][: work.ENCODED], Encoder(EncoderSettings())
    trunk = encoder.make_trunk(encoder.layers)
    trunk.encode(encoder.tokenise(texts[: work.BATCH]))
    return work.timed(lambda: trunk.encode(encoder.tokenise(texts)))


def trainer_for(inputs: dict, train: list[int], validation: list[int], profile: str, folder: str):
    from hatelib.debias import Experiment

    tweets = pd.DataFrame({name: inputs[name] for name in ("text", "label", "dialect")})
    tweets = tweets.iloc[train + validation].reset_index(drop=True)
    tweets = tweets.assign(
        label=DAVIDSON.names(tweets["label"].to_numpy()),
        dialect=tweets["dialect"].replace("", None),
    )
    natural = tweets.index < len(train)
    splits = pd.DataFrame(
        {
            "fold": 0,
            "row": tweets.index,
            "natural": natural,
            "part": np.where(natural, "train", "validation"),
        }
    )
    return Experiment(
        Corpus("davidson", tweets, DAVIDSON), splits, get_profile(profile), RunStore(Path(folder))
    ).trainer()


def finetune() -> float:
    from hatelib.debias import losses

    with tempfile.TemporaryDirectory(dir=".") as folder:
        trainer = trainer_for(work.inputs(), list(range(work.TUNED)), [], "paper", folder)

        def epoch() -> None:
            trainer.fit(losses.task_loss, parts=["encoder", "classifier"], epochs=1)

        epoch()  # Compiles each padded width.
        return work.timed(epoch)


def to_accuracy() -> float:
    from hatelib.debias import losses

    inputs, began = work.inputs(), time.perf_counter()
    with tempfile.TemporaryDirectory(dir=".") as folder:
        trainer = trainer_for(inputs, inputs["train"], inputs["validation"], "standard", folder)
        for _ in range(10):
            trainer.fit(losses.task_loss, parts=["encoder", "classifier"], epochs=1)
            if trainer.evaluate()["accuracy"] >= work.ACCURACY:
                return time.perf_counter() - began
    sys.exit("hatelib did not reach the accuracy.")


def factorise() -> float:
    matrix, row = sparse.load_npz("matrix.npz"), np.load("row.npy")
    target = json.loads(Path("peer_loss.json").read_text())
    for sweeps in range(1, 30):
        began, factoriser = time.perf_counter(), Factoriser(sweeps=sweeps)
        _, first, copies = np.unique(row, return_index=True, return_counts=True)
        factors = factoriser.fit(matrix[first], copies)
        seconds = time.perf_counter() - began
        if factoriser.loss(matrix[first], copies, factors) <= target:
            return seconds
    sys.exit("hatelib did not reach the peer's loss.")


def intervals() -> float:
    inputs = work.inputs()
    labels, predicted = (
        BINARY.names(each.astype(int)) for each in work.noisy_predictions(inputs["label"])
    )
    return work.timed(
        lambda: group_metrics(
            labels, predicted, group=inputs["dialect"], scheme=BINARY, resamples=work.RESAMPLES
        )
    )


if __name__ == "__main__":
    print(prepare_inputs() if sys.argv[1] == "prepare" else globals()[sys.argv[1]]())
