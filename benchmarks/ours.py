"""hatelib's side of each task."""

import json
import sys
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
from hatelib.data.corpora import DAVIDSON, load_corpus
from hatelib.data.labels import BINARY
from hatelib.data.sampling import make_splits
from hatelib.dialect import tagger
from hatelib.dialect.corpus import prepare
from hatelib.encoder import hub
from hatelib.encoder.encoder import Encoder
from hatelib.encoder.states import StatesInMemory
from hatelib.metrics import group_metrics
from hatelib.profiles import EncoderSettings, Profile, get_profile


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
        "tokens": tagger._TOKEN.pattern,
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


class Learner:
    """A profile's encoder and heads, which encodes each tweet when it is first needed."""

    def __init__(self, inputs: dict, profile: Profile) -> None:
        from hatelib.debias.trainer import Engine

        self.texts, self.encoder = inputs["text"], Encoder(profile.encoder)
        self.rows = pd.DataFrame(
            {"label": DAVIDSON.names(np.array(inputs["label"])), "dialect": inputs["dialect"]}
        )
        self.engine = Engine(self.encoder, profile.training, len(DAVIDSON.classes))
        self.arrays: list[np.ndarray] = []
        self.seen: list[int] = []

    def add(self, rows: list[int]) -> None:
        self.arrays += self.encoder.states([self.texts[at] for at in rows]).arrays
        self.seen += rows

    def train(self, held_out: int = 0, epochs: int | None = None):
        """Train afresh on the tweets added so far, but for the first `held_out`."""
        from hatelib.debias import losses
        from hatelib.debias.trainer import Fold, Trainer

        rows = self.rows.iloc[self.seen].reset_index(drop=True)
        states = StatesInMemory(self.arrays)
        fold = Fold(rows[held_out:], rows[:held_out], states, DAVIDSON, dialect.GROUPS)
        trainer = Trainer(self.engine, fold, (0, 0))
        began = time.perf_counter()
        trainer.fit(losses.task_loss, parts=["encoder", "classifier"], epochs=epochs)
        return trainer, time.perf_counter() - began


def finetune() -> float:
    learner = Learner(work.inputs(), get_profile("paper"))
    learner.add(list(range(work.TUNED)))
    learner.train(epochs=1)  # Compiles each padded width.
    return learner.train(epochs=1)[1]


def to_accuracy() -> float:
    """Everything is on the clock: loading, compiling, and the checks that fall short."""
    inputs, began = work.inputs(), time.perf_counter()
    learner = Learner(inputs, get_profile("standard", {"class_balance": 0}))  # The peer's loss.
    learner.add(inputs["validation"])
    for start in range(0, len(inputs["train"]), work.STRIDE):
        learner.add(inputs["train"][start : start + work.STRIDE])
        trainer, _ = learner.train(held_out=len(inputs["validation"]))
        accuracy = trainer.evaluate()["accuracy"]
        print(f"{accuracy:.1%} after {len(trainer.train):,} tweets", file=sys.stderr)
        if accuracy >= work.ACCURACY:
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
