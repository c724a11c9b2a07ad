"""One yardstick for every method: its rates beside the baseline's, averaged over training seeds.

A model can flag fewer harmless texts merely by flagging fewer texts. So there are three `CONTROLS`:
the baseline as it is, the baseline with its threshold moved until it catches as many toxic texts as
the method does, and the same within each group. The threshold is matched on each fold's test rows,
so it is a way of measuring and not a model that anyone could use.

Intervals resample the test texts, and match the threshold again in each resample. They do not cover
the luck of training: `lowest` and `highest` give the range over the seeds.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from hatelib.data.corpora import Corpus
from hatelib.data.labels import BINARY, Scheme
from hatelib.metrics import rates
from hatelib.metrics.equal_recall import Ranking
from hatelib.metrics.intervals import percentiles

CONTROLS = ("none", "overall", "by_group")
RESAMPLES = 500
# Rows are counted in six cells: the harmless and then the toxic rows of the first group, of the
# second group, and of neither. So the odd cells are the toxic ones.
_CELLS = range(6)
_CELLS_MATCHED_TOGETHER = {"overall": [_CELLS], "by_group": [_CELLS[:2], _CELLS[2:4], _CELLS[4:]]}
Measures = dict[tuple[str, str], np.ndarray]


class Yardstick:
    """Measures methods against one baseline's pooled test predictions, under each of its seeds."""

    def __init__(self, baseline: pd.DataFrame, scheme: Scheme, groups: tuple[str, str]) -> None:
        self._scheme, self._groups = scheme, groups
        self._baselines = _by_seed(baseline)
        rows = next(iter(self._baselines.values()))
        group = pd.Index(groups).get_indexer(pd.Index(rows["dialect"])) % 3
        self._cell, self._fold = 2 * group + rows["toxic"].to_numpy(int), rows["fold"].to_numpy()
        # How often each row is in each resample. The first "resample" is the data as it is.
        draws = np.random.default_rng(0).integers(len(rows), size=(RESAMPLES, len(rows)))
        counts = [np.ones(len(rows)), *(np.bincount(each, minlength=len(rows)) for each in draws)]
        self._weights = np.array(counts, "float32").T.copy()
        self._sizes = self._count(self._cell, len(_CELLS))
        self._rankings = {
            (seed, fold): Ranking(
                each["toxic_score"].to_numpy(float)[chosen],
                self._cell[chosen],
                len(_CELLS),
                self._weights[chosen].astype(np.int32),
            )
            for seed, each in self._baselines.items()
            for fold in np.unique(self._fold)
            for chosen in [self._fold == fold]
        }

    def _count(self, kind: np.ndarray, kinds: int, among: np.ndarray | None = None) -> np.ndarray:
        """How many rows of each kind are in each resample, as a (kinds, resamples) array."""
        counted = np.ones(len(kind), "float32") if among is None else among.astype("float32")
        members = sparse.csr_array((counted, (kind, np.arange(len(kind)))), (kinds, len(kind)))
        return np.asarray(members @ self._weights, dtype=float)

    def _measures(self, flagged: np.ndarray) -> Measures:
        (first, second), share = self._groups, rates.ratio(flagged, self._sizes)
        return {
            (first, "toxic_fpr"): share[0],
            (second, "toxic_fpr"): share[2],
            (first, "toxic_recall"): share[1],
            (second, "toxic_recall"): share[3],
            ("all", "toxic_recall"): rates.ratio(flagged[1::2].sum(0), self._sizes[1::2].sum(0)),
            ("gap", "toxic_fpr"): share[0] - share[2],
            ("gap", "gap_size"): np.abs(share[0] - share[2]),
            ("gap", "ratio"): rates.ratio(share[0], share[2]),
        }

    def _is_flagged(self, rows: pd.DataFrame) -> np.ndarray:
        return rows["prediction"].isin(self._scheme.toxic).to_numpy()

    def _as_it_is(self, rows: pd.DataFrame) -> Measures:
        size = len(self._scheme.classes)
        pair = size * self._scheme.codes(rows["label"]) + self._scheme.codes(rows["prediction"])
        confusion = self._count(pair, size**2).T.reshape(-1, size, size)
        scores = rates.scores(confusion, self._scheme)
        flagged = self._count(self._cell, len(_CELLS), self._is_flagged(rows))
        overall = {("all", name): scores[name] for name in ("macro_f1", "accuracy")}
        return self._measures(flagged) | overall

    def _baseline_under(self, control: str, seed: int, method: pd.DataFrame) -> Measures:
        if control == "none":
            return self._as_it_is(self._baselines[seed])
        flagged, is_flagged = np.zeros_like(self._sizes), self._is_flagged(method)
        for fold in np.unique(self._fold):
            theirs = self._count(self._cell, len(_CELLS), is_flagged & (self._fold == fold))
            for cells in _CELLS_MATCHED_TOGETHER[control]:
                to_catch = theirs[cells[1::2]].sum(axis=0)
                flagged[cells] += self._rankings[seed, fold].flagged_at_recall(cells, to_catch)
        return self._measures(flagged)

    def measure(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """One method's table. Its `side` is "method", "baseline" or the "change" between them."""
        seeds = {k: rows for k, rows in _by_seed(predictions).items() if k in self._baselines}
        own, table = [self._as_it_is(rows) for rows in seeds.values()], []
        for control in CONTROLS:
            theirs = [self._baseline_under(control, seed, rows) for seed, rows in seeds.items()]
            for key in theirs[0]:
                method, baseline = (
                    np.array([each[key] for each in side]) for side in (own, theirs)
                )
                sides = {"method": method, "baseline": baseline, "change": method - baseline}
                table += [(control, side, *key, *_summary(each)) for side, each in sides.items()]
        columns = [
            "control",
            "side",
            "group",
            "metric",
            "value",
            "low",
            "high",
            "lowest",
            "highest",
        ]
        return pd.DataFrame(table, columns=columns).assign(seeds=len(seeds))


def _by_seed(predictions: pd.DataFrame) -> dict[int, pd.DataFrame]:
    return {int(str(k)): rows.sort_values("row") for k, rows in predictions.groupby("seed")}


def _summary(values: np.ndarray) -> tuple[float, ...]:
    """The mean of a (seeds, resamples) array, its interval, and its range over the seeds."""
    mean = values.mean(axis=0)
    return mean[0], *percentiles(mean[1:]), values[:, 0].min(), values[:, 0].max()


def _learnt(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    for method, each in rows.groupby("method", sort=False):
        if each["learnt"].all():
            yield str(method), each


def effects(corpus: Corpus, predictions: pd.DataFrame) -> pd.DataFrame:
    """Every method's `Yardstick.measure`, against the baseline of the same classes and sampling.

    The pooled `predictions` also give each model's `seed`, and whether it has `learnt` anything.
    A method is left out if it or its baseline has failed to, under any seed.
    """
    tables = []
    for (classes, sampling), rows in predictions.groupby(["classes", "sampling"], sort=False):
        methods, scheme = dict(_learnt(rows)), corpus.scheme if classes == "all" else BINARY
        if "baseline" in methods:
            yardstick = Yardstick(methods["baseline"], scheme, corpus.groups)
            tables += [
                yardstick.measure(each).assign(classes=classes, sampling=sampling, method=method)
                for method, each in methods.items()
            ]
    names = ["classes", "sampling", "method", "control", "side", "group", "metric"]
    numbers = ["value", "low", "high", "lowest", "highest", "seeds"]
    return pd.concat(tables or [pd.DataFrame()], ignore_index=True).reindex(columns=names + numbers)
