"""hatelib's side of each task."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import work
from scipy import sparse
from scipy.special import expit

from hatelib import Workspace, dialect
from hatelib.culture import Factoriser
from hatelib.culture.combinations import find_combinations
from hatelib.culture.factorisation import Factors
from hatelib.culture.matrix import propagate, tf_idf
from hatelib.culture.splits import split
from hatelib.data import sources
from hatelib.data.annotations import load_annotations
from hatelib.data.cleaning import decode
from hatelib.data.corpora import DAVIDSON
from hatelib.data.labels import BINARY
from hatelib.debias import Experiment
from hatelib.dialect import tagger
from hatelib.encoder import hub
from hatelib.encoder.classifier import POLICIES, SequenceClassifier
from hatelib.encoder.encoder import Encoder
from hatelib.metrics import group_metrics
from hatelib.profiles import EncoderSettings, get_profile


def _write_states(experiment: Experiment) -> None:
    """The cached trunk states as one array, for the peer."""
    with Path("states.f32").open("wb") as file:
        for rows in np.array_split(experiment.corpus.tweets.index, 100):
            batch = experiment.states.batch(rows, [128])
            file.write(batch["states"][batch["real"]].data)


def prepare_inputs() -> None:
    experiment = Experiment.open(Workspace())
    tweets, fold = experiment.corpus.tweets, experiment.splits.query("fold == 0")
    _write_states(experiment)
    sample = tweets.sample(frac=1, random_state=0)
    scorer = SequenceClassifier(work.SCORER)
    audited = sample[: work.SCORED]
    labels = audited["label"].isin(DAVIDSON.toxic).astype(int)
    audited[["text"]].assign(label=labels).to_csv("tweets.csv", index=False)
    scored = scorer.tokenise(sample["text"][: work.SCORED].tolist(), scorer.max_length)
    inputs = {
        "raw": tweets["raw"].map(decode).tolist(),
        "text": tweets["text"].tolist(),
        "lengths": experiment.states.lengths.tolist(),
        "label": DAVIDSON.codes(tweets["label"]).tolist(),
        "dialect": tweets["dialect"].fillna("").tolist(),
        "sample": sample.index.tolist(),
        **{part: rows["row"].tolist() for part, rows in fold.groupby("part")},
        "model": str(hub.fetch_model(EncoderSettings().model)),
        "scorer": str(hub.fetch_model(work.SCORER)),
        "scorer_lengths": list(map(len, scored)),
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


def tag() -> work.Timed:
    texts, model = work.inputs()["raw"], dialect.published_tagger()
    return lambda: work.timed(lambda: model.tag(texts))


def _scorer(precision: str) -> Callable[[], np.ndarray]:
    texts, _ = work.sample(work.SCORED)
    classifier = SequenceClassifier(work.inputs()["scorer"], precision)
    return lambda: expit(classifier.logits(texts))


def score(precision: str) -> work.Timed:
    run = _scorer(precision)
    return lambda: work.timed(run)


def rounding() -> work.Timed:
    return lambda: work.largest_change(_scorer)


def finetune(precision: str, steps: str) -> work.Timed:
    from hatelib.debias import losses
    from hatelib.debias.engine import Engine
    from hatelib.debias.split import Split
    from hatelib.debias.trainer import Trainer

    settings = {"model": work.inputs()["model"], "precision": POLICIES[precision]}
    profile, (texts, labels) = get_profile("paper", settings), work.sample(int(steps) * work.BATCH)
    rows = pd.DataFrame({"text": texts, "label": DAVIDSON.names(labels), "dialect": None})
    encoder = Encoder(profile.encoder)
    engine = Engine(encoder, profile.training, len(DAVIDSON.classes))
    split = Split("the benchmark", rows, rows, rows, DAVIDSON, dialect.GROUPS, (0, 0))

    trainer = Trainer(engine, split, encoder.states(texts), encoder.in_memory)

    def run() -> None:
        trainer.fit(losses.task_loss, parts=["encoder", "classifier"], epochs=1)
        trainer.network.classifier.get_weights()  # A GPU works on until it is asked for a result.

    return lambda: work.timed(run)


def _merged(matrix: sparse.csr_array) -> tuple[sparse.csr_array, np.ndarray]:
    """A matrix's distinct rows, and how many times each occurs."""
    cells = (np.split(each, matrix.indptr[1:-1]) for each in (matrix.indices, matrix.data))
    keys = [posts.tobytes() + values.tobytes() for posts, values in zip(*cells, strict=True)]
    row = pd.factorize(np.array(keys, dtype=object))[0]
    _, first, copies = np.unique(row, return_index=True, return_counts=True)
    return matrix[first], copies


def _loss(matrix: sparse.csr_array, copies: np.ndarray, factors: Factors, penalty: float) -> float:
    """Eq. 3, as a mean over the observed cells."""
    p, q = ((each**2).sum(axis=1) for each in (factors.combinations, factors.posts))
    total = 0.0
    for start in range(0, matrix.shape[0], 1000):
        cells = matrix[start : start + 1000].tocoo()
        errors = factors.predict(slice(start, start + 1000))[cells.row, cells.col] - cells.data
        row = start + cells.row
        total += copies[row] @ (errors**2 + penalty * (p[row] + q[cells.col]))
    return total / (copies @ np.diff(matrix.indptr))


def factorise() -> work.Timed:
    """Both sides get the whole matrix, so finding its equal rows is on our clock."""
    whole = sparse.load_npz("matrix.npz")

    def run() -> float:
        target = json.loads(Path("peer_loss.json").read_text())
        for sweeps in range(1, 30):
            began, factoriser = time.perf_counter(), Factoriser(sweeps=sweeps)
            matrix, copies = _merged(whole)
            factors = factoriser.fit(matrix, copies)
            seconds = time.perf_counter() - began
            if _loss(matrix, copies, factors, factoriser.penalty) <= target:
                return seconds
        sys.exit("hatelib did not reach the peer's loss.")

    return run


def intervals() -> work.Timed:
    inputs = work.inputs()
    labels, predicted = (
        BINARY.names(each.astype(int)) for each in work.noisy_predictions(inputs["label"])
    )
    options = {"group": inputs["dialect"], "scheme": BINARY, "resamples": work.RESAMPLES}
    return lambda: work.timed(lambda: group_metrics(labels, predicted, **options))


if __name__ == "__main__":
    if sys.argv[1] == "prepare":
        prepare_inputs()
    else:
        work.serve(globals())
