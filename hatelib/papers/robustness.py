"""Notebook 11's trials: the dialect paper's comparison, on one corpus with one encoder."""

import functools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import pandas as pd

from hatelib import dialect
from hatelib.data.corpora import Corpus
from hatelib.debias.experiment import Experiment
from hatelib.debias.method import Method
from hatelib.debias.papers import Xia, XiaLast
from hatelib.debias.results import Results
from hatelib.debias.yardstick import effects
from hatelib.errors import NotTrained
from hatelib.metrics import auc
from hatelib.metrics.tidy import pick
from hatelib.papers.repeats import Methods, gather, trained_until_no_better, with_more_seeds
from hatelib.runs.store import RunStore

CHOSEN = ["baseline", "xia", "xia_last", "beutel"]


def each_setting(methods: Methods) -> dict[str, Method]:
    """Every candidate of Xia's last round and of Beutel, named with its rate or λ, if several."""
    named: dict[str, Method] = {}
    for name, setting in (("xia_last", "rate"), ("beutel", "strength")):
        candidates = methods[name]
        if isinstance(candidates, Sequence) and len(candidates) > 1:
            for each in candidates:
                named[f"{name}_{getattr(each.trained_by(), setting):g}"] = each
    return named


@dataclass(frozen=True)
class Trial:
    """`predictions` are as `gather` gives them, for whichever seeds and methods have been run.

    `encoder` is "standard" for the profile's own encoder, or "full".
    """

    name: str
    corpus: Corpus
    predictions: pd.DataFrame
    encoder: str = "standard"

    @classmethod
    def of(
        cls, name: str, corpus: Corpus, cases: Mapping[str, Sequence[Experiment]], methods: Methods
    ) -> "Trial":
        """Gather the paper's methods and each of their settings, and the untrained encoder.

        `cases` has an experiment a seed for each training set.
        """
        everything = {**methods, **each_setting(methods)}
        tables = [gather(each, everything, [{"sampling": case}]) for case, each in cases.items()]
        untrained = {"untrained": Method()}  # The base class trains nothing.
        tables.append(gather(cases.get("matched", [])[:1], untrained, [{"sampling": "matched"}]))
        return cls(name, corpus, pd.concat(tables))

    @functools.cached_property
    def effects(self) -> pd.DataFrame:
        """Each trained model by the yardstick."""
        trained = self.predictions.query("method != 'untrained'")
        return effects(self.corpus, trained).assign(trial=self.name)

    def by_seed(self, *methods: str) -> dict[int, Results]:
        """Each seed's results for some methods."""
        rows = pick(self.predictions, method=list(methods))
        return {int(str(seed)): Results(self.corpus, each) for seed, each in rows.groupby("seed")}

    def table(self) -> pd.DataFrame:
        """`Results.table` for each `seed`, of the models that validation chose."""
        seeds = self.by_seed(*CHOSEN, "untrained")
        table = pd.concat(
            each.table().assign(encoder=self.encoder, seed=seed) for seed, each in seeds.items()
        )
        return table[table["method"].ne("untrained") | table["metric"].str.startswith("probe")]

    def probes(self) -> pd.DataFrame:
        """A fresh probe's AUC on case 2, as a mean over the seeds, and that of the label alone."""
        first, found = self.corpus.groups[0], []
        rows = pick(self.predictions, sampling="matched", method=[*CHOSEN, "untrained"])
        for (method, _), each in rows.dropna(subset="dialect").groupby(
            ["method", "seed"], sort=False
        ):
            found.append((method, *auc(each["dialect"].eq(first), each["probe"])))
        tweets = self.corpus.tweets.dropna(subset="dialect")
        is_first = tweets["dialect"].eq(first)
        from_label = is_first.groupby(tweets["label"]).transform("mean")
        found.append(("label_alone", *auc(is_first, from_label)))
        table = pd.DataFrame(found, columns=["method", "value", "low", "high"])
        return table.groupby("method", sort=False).mean().reset_index().assign(trial=self.name)

    def stricter(self, threshold: float) -> "Trial":
        """Case 2's models, where a text has a dialect only if its share reaches `threshold`."""
        groups = dialect.assign(self.corpus.tweets, threshold)
        rows = pick(self.predictions, sampling="matched", method=CHOSEN)
        return replace(self, predictions=rows.assign(dialect=rows["row"].map(groups)))


def fully_trained(
    experiment: Experiment, store: RunStore, more_seeds: int
) -> dict[str, list[Experiment]]:
    """For each training set whose runs have been made, an experiment a seed with enough epochs."""
    cases = {}
    for case in ("matched", "biased"):
        with suppress(NotTrained):
            longer = trained_until_no_better(experiment, case)
            cases[case] = with_more_seeds(longer, store, more_seeds)
    return dict(sorted(cases.items()))


def against_more_training(experiments: Sequence[Experiment], xias: Sequence[Xia]) -> pd.DataFrame:
    """Xia's last round on case 2, against a "baseline" with the same rounds and no adversary."""
    tables = []
    for xia in xias:
        control = XiaLast(replace(xia, alpha=1.0))
        methods = {"baseline": control, f"xia_last_{xia.rate:g}": XiaLast(xia)}
        found = gather(experiments, methods, [{"sampling": "matched"}])
        if len(found):
            tables.append(effects(experiments[0].corpus, found).query("method != 'baseline'"))
    return pd.concat(tables or [pd.DataFrame()])
