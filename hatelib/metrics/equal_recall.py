"""What a model flags once its threshold is moved to catch as many toxic texts as another's.

Rows are counted in cells: each group has one for its harmless rows and then one for its toxic
rows, so the odd cells are the toxic ones.
"""

import numpy as np

from hatelib.metrics.intervals import ENOUGH, RESAMPLES, resample
from hatelib.metrics.ranking import threshold_for
from hatelib.metrics.rates import ratio

_STEPS = 20
_LOWEST = 64  # The chance that a resample holds none of this many rows is under 1 in 10**27.


class Ranking:
    """A model's scores, ready to count what any threshold flags in every resample at once.

    `weights` says how often each row is in each resample, as a (rows, resamples) array.
    """

    def __init__(
        self, scores: np.ndarray, cell: np.ndarray, cells: int, weights: np.ndarray
    ) -> None:
        thresholds = np.concatenate([[np.inf], np.unique(scores)[::-1]])
        order = np.argsort(-scores)
        self._resamples = np.arange(weights.shape[1])
        self._rows_reaching, self._running_totals = [], []
        for each in range(cells):
            rows = order[cell[order] == each]
            totals = np.zeros((len(rows) + 1, weights.shape[1]), np.int32)
            totals[1:] = weights[rows]  # A sum that also widens its numbers is three times slower.
            self._running_totals.append(totals.cumsum(axis=0, out=totals))
            self._rows_reaching.append(np.searchsorted(-scores[rows], -thresholds, side="right"))

    def _flagged(self, cells: range, threshold: np.ndarray) -> np.ndarray:
        """Each cell's flags, given the place of each resample's threshold, strictest first."""
        return np.array(
            [
                self._running_totals[each][self._rows_reaching[each][threshold], self._resamples]
                for each in cells
            ]
        )

    def flagged_at_recall(self, cells: range, to_catch: np.ndarray) -> np.ndarray:
        """Each cell's flags, at the strictest threshold that catches `to_catch` among them all.

        No threshold can split a tie, so the last rows are flagged in part, as if drawn by lot.
        """

        def caught(threshold: np.ndarray) -> np.ndarray:
            return np.asarray(self._flagged(cells[1::2], threshold).sum(axis=0))

        # Bisect for two neighbouring thresholds, of which only the lower one catches enough.
        strict = np.zeros_like(self._resamples)
        enough = np.full_like(strict, len(self._rows_reaching[0]) - 1)
        while (enough - strict > 1).any():
            middle = (strict + enough) // 2
            is_enough = caught(middle) >= to_catch
            strict = np.where(is_enough, strict, middle)
            enough = np.where(is_enough, middle, enough)
        share = np.nan_to_num(ratio(to_catch - caught(strict), caught(enough) - caught(strict)))
        fewer, more = self._flagged(cells, strict), self._flagged(cells, enough)
        return np.asarray(fewer + share * (more - fewer))


def false_flags_needed(
    scores: np.ndarray, cell: np.ndarray, cells: range, weights: np.ndarray
) -> np.ndarray:
    """Each harmless cell's rows that score as high as the lowest toxic row of all these `cells`.

    Given a model's flagged rows, those are the false flags that it cannot avoid without missing
    more. `weights` is as for `Ranking`.
    """
    toxic = np.flatnonzero(np.isin(cell, cells[1::2]))
    toxic = toxic[np.argsort(scores[toxic])[:_LOWEST]]
    lowest = np.where(weights[toxic] > 0, scores[toxic, None], np.inf).min(axis=0, initial=np.inf)
    harmless = (np.flatnonzero(cell == each) for each in cells[::2])
    return np.array([(weights[at] * (scores[at, None] >= lowest)).sum(axis=0) for at in harmless])


def _bands(scores: np.ndarray, toxic: np.ndarray, recall: float) -> np.ndarray:
    """Each row's band of scores, numbered from the highest. Counts by band are quick to resample.

    The score at which `recall` is reached is a band by itself, so the estimate loses nothing.
    """
    recalls = [recall, *np.linspace(0, 1, _STEPS + 1)]
    edges = np.unique([-threshold_for(scores[toxic], each) for each in recalls])
    return np.asarray(np.searchsorted(edges, -scores) + np.searchsorted(edges, -scores, "right"))


def extra_false_positives(
    toxic: np.ndarray, flagged: np.ndarray, scores: np.ndarray, group: np.ndarray, groups: int
) -> np.ndarray:
    """The false-positive rate of `flagged`, minus that of `scores` at the same recall.

    `group` numbers the rows' groups from 0. The result has a column for each group and a last one
    for all rows. Its first row is the estimate. The others are bootstrap resamples, in each of
    which the recalls are made equal again. They are NaN for fewer than `ENOUGH` harmless rows.
    """
    band, cells = _bands(scores, toxic, flagged[toxic].mean()), 2 * groups
    counts = np.zeros((cells, 2, band.max() + 1), np.int32)
    np.add.at(counts, (2 * group + toxic, flagged.astype(int), band), 1)
    tables = np.concatenate([counts[None], resample(counts, RESAMPLES, seed=0)])
    own, in_band = tables[:, :, 1].sum(axis=-1).T, tables.sum(axis=2)
    # Each band of each cell is ranked as one row, whose weight is the number of rows in it.
    cell_of, band_of = (each.ravel() for each in np.indices(in_band.shape[1:]))
    ranking = Ranking(-band_of, cell_of, cells, in_band.reshape(len(tables), -1).T)
    moved = ranking.flagged_at_recall(range(cells), own[1::2].sum(axis=0))
    extra, harmless = (own - moved)[::2].T, in_band.sum(axis=-1)[:, ::2]
    extra, harmless = (np.column_stack([each, each.sum(axis=1)]) for each in (extra, harmless))
    extra[1:, harmless[0] < ENOUGH] = np.nan
    return ratio(extra, harmless)
