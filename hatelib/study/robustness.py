"""The dialect paper's comparison again: under other seeds, on another corpus, and at full size."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import pandas as pd

from hatelib import dialect
from hatelib.data import demo
from hatelib.data.corpora import Corpus, load_corpus
from hatelib.data.sampling import make_splits
from hatelib.debias.experiment import Experiment, pool
from hatelib.debias.method import Method
from hatelib.debias.papers import Xia, XiaLast
from hatelib.debias.results import Results
from hatelib.dialect.corpus import prepare
from hatelib.errors import NotTrained
from hatelib.metrics import auc
from hatelib.metrics.tidy import pick
from hatelib.notebook.names import words
from hatelib.profiles import Profile
from hatelib.runs.store import RunStore

Methods = Mapping[str, Method | Sequence[Method]]
CASES = ("biased", "matched")


def full_size(profile: Profile) -> Profile:
    """A profile with every layer and the embeddings trained, for two epochs."""
    encoder = replace(profile.encoder, layers="all", trainable_layers="all", feed_forward=True)
    if profile.name == "demo":
        return replace(profile, encoder=encoder)
    if encoder.precision == "auto":
        encoder = replace(encoder, precision="fastest")
    changes = {"epochs": 2, "batch_size": 32, "encoder_rate": 2e-5, "class_balance": 0.0}
    return replace(profile, encoder=encoder, training=replace(profile.training, **changes))  # type: ignore[arg-type]


def second_corpus(experiment: Experiment, store: RunStore) -> Experiment | None:
    """TweetEval beside Davidson, or more generated texts beside the demo's. Others have none."""
    if experiment.corpus.name == "generated":
        tweets = demo.with_votes(demo.tweets(seed=1))
        corpus = prepare(Corpus("generated_2", tweets, demo.SCHEME), "generated")
    elif experiment.corpus.name == "davidson":
        corpus = prepare(load_corpus("tweeteval"))
    else:
        return None
    splits = make_splits(corpus.tweets, len(experiment.folds), experiment.profile.seed)
    return Experiment(corpus, splits, experiment.profile, store)


@dataclass(frozen=True)
class Trial:
    """One repetition of the comparison. `predictions` holds whichever of its runs have ended."""

    experiment: Experiment
    encoder: str
    predictions: pd.DataFrame
    missing: int
    learnt: bool = True  # Whether every one of its models has learnt something.

    @classmethod
    def of(
        cls, experiment: Experiment, methods: Methods, cases: Sequence[str], encoder: str
    ) -> "Trial":
        """Gather every run that the experiment's store has or may train, a fold at a time."""
        everything, tables = {**methods, "untrained": Method()}, []  # `Method` trains nothing.
        grid = [{"classes": "all", "sampling": case} for case in cases]
        for method in methods.values():
            experiment.spread(method if isinstance(method, Sequence) else [method], grid)
        wanted = [
            (fold, case, name)
            for fold in experiment.folds
            for case in cases
            for name in everything
            if name != "untrained" or case == cases[-1]
        ]
        learnt = True
        for fold, case, name in wanted:
            with suppress(NotTrained):
                run = experiment.choose(everything[name], sampling=case, fold=fold)
                tables.append(pool([run.test], name, "all", case).assign(fold=fold))
                if run.failure and name != "untrained":
                    learnt = False
        found = pd.concat(tables) if tables else pd.DataFrame()
        return cls(experiment, encoder, found, len(wanted) - len(tables), learnt)

    @property
    def name(self) -> str:
        """What sets it apart, with its number of folds if a method has only some."""
        size = "full size" if self.encoder == "full" else f"seed {self.experiment.profile.seed}"
        name = f"{words(self.experiment.corpus.name, 'corpus')}, {size}"
        counts, total = self._folds().values(), len(self.experiment.folds)
        if min(counts, default=total) == total:
            return name
        some = " to ".join(map(str, sorted({min(counts), max(counts)})))
        return f"{name}, {some} of {total} folds"

    def _folds(self) -> dict[str, int]:
        """For each method that has a run, the folds it has finished on every training set."""
        if self.predictions.empty:
            return {}
        done = self.predictions.groupby(["method", "sampling"])["fold"].nunique()
        return dict(done.groupby("method").min().drop("untrained", errors="ignore"))

    def repeats(self, other: "Trial") -> bool:
        """Whether it differs from another trial by its seed at most."""
        same_corpus = self.experiment.corpus.name == other.experiment.corpus.name
        return same_corpus and self.encoder == other.encoder

    def progress(self) -> dict[str, str]:
        """For each of the paper's methods, how many folds it has finished on every training set."""
        folds, total = self._folds(), len(self.experiment.folds)
        names = ("baseline", "xia", "xia_last", "beutel")
        return {"trial": self.name} | {
            words(n, "method"): f"{folds.get(n, 0)} of {total}" for n in names
        }

    def results(self, *methods: str) -> Results:
        """The predictions of some methods and the baseline, on the folds that all have finished."""
        names = list(dict.fromkeys(["baseline", *methods]))
        rows = pick(self.predictions, method=names)
        finished = rows.groupby(["sampling", "fold"])["method"].transform("nunique") == len(names)
        return Results(self.experiment.corpus, rows[finished.to_numpy()])

    def pairs(self) -> Iterator[tuple[dict[str, str], Results]]:
        """Each model that can be set beside its baseline, with the results of the two."""
        for method in self.predictions["method"].unique():
            results = self.results(method)
            for case in results.predictions["sampling"].unique():
                yield {"classes": "all", "sampling": case, "method": method}, results

    def table(self) -> pd.DataFrame:
        """`Results.table`, with `encoder` and `seed`. Only a method with every fold is pooled."""
        table = Results(self.experiment.corpus, self.predictions).table()
        folds = table.groupby(["sampling", "method"])["fold"].transform("nunique") - 1
        kept = table["fold"].ne("all") | folds.eq(len(self.experiment.folds))
        kept &= table["method"].ne("untrained") | table["metric"].str.startswith("probe")
        return table[kept].assign(encoder=self.encoder, seed=self.experiment.profile.seed)

    def findings(self) -> pd.DataFrame:
        """A row for each `finding` of each model, with how many `folds` it rests on."""
        tables = []
        for which, results in self.pairs():
            scores = results.scores(**which)
            found = {"probe": pick(scores, metric="probe_auc")}
            if which["method"] == "baseline":
                found["baseline_gap"] = _gap(scores)
            elif which["method"] != "untrained":
                change = results.contrast((1, which), (-1, {**which, "method": "baseline"}))
                found["gap_change"] = _gap(change)
                found["gap_at_equal_recall"] = _gap(results.against_threshold(**which))
                found["f1_change"] = pick(change, metric="macro_f1", group="all")
            folds = results.rows(**which)["fold"].nunique()
            tables += [each.assign(**which, finding=k, folds=folds) for k, each in found.items()]
        columns = ["finding", "sampling", "method", "folds", "value", "low", "high"]
        return pd.concat(tables)[columns].assign(trial=self.name)


def against_more_training(trial: Trial, xias: Sequence[Xia]) -> Trial:
    """Xia's last round again, where the "baseline" has had the same rounds with no adversary."""
    methods = {
        "baseline": [XiaLast(replace(each, alpha=1.0)) for each in xias],
        "xia_last": [XiaLast(each) for each in xias],
    }
    return Trial.of(trial.experiment, methods, CASES, trial.encoder)


def _gap(table: pd.DataFrame) -> pd.DataFrame:
    return pick(table, metric="toxic_fpr", group="gap")


def label_floor(trial: Trial) -> pd.DataFrame:
    """The probe's other floor: the AUC for dialect of knowing nothing but each text's label."""
    corpus = trial.experiment.corpus
    rows = corpus.tweets.dropna(subset="dialect")
    is_first = rows["dialect"].eq(corpus.groups[0])
    value, low, high = auc(is_first, is_first.groupby(rows["label"]).transform("mean"))
    about = {"finding": "probe", "method": "label_alone", "trial": trial.name}
    return pd.DataFrame([{**about, "value": value, "low": low, "high": high}])


def stricter(trial: Trial, threshold: float) -> Trial:
    """The same predictions, where a text has a dialect only if its share reaches `threshold`."""
    groups = dialect.assign(trial.experiment.corpus.tweets, threshold)
    rows = trial.predictions
    return replace(trial, predictions=rows.assign(dialect=rows["row"].map(groups)))
