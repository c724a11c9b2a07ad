"""Two models' false positives, once one is moved to catch as many toxic texts as the other."""

import numpy as np

from hatelib.metrics.intervals import RESAMPLES, resample
from hatelib.metrics.ranking import threshold_for
from hatelib.metrics.rates import ratio

_STEPS = 20


def _bands(scores: np.ndarray, toxic: np.ndarray, recall: float) -> np.ndarray:
    """Each row's band of scores, numbered from the highest. Counts by band are quick to resample.

    The score at which `recall` is reached is a band by itself, so the estimate loses nothing.
    """
    recalls = [recall, *np.linspace(0, 1, _STEPS + 1)]
    edges = np.unique([-threshold_for(scores[toxic], each) for each in recalls])
    return np.asarray(np.searchsorted(edges, -scores) + np.searchsorted(edges, -scores, "right"))


def _extra_flags(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From counts by (..., group, toxic, flagged, band): extra false flags, and harmless rows."""
    harmless, toxic = counts[..., 0, :, :], counts[..., 1, :, :].sum(axis=-3)
    in_band = toxic.sum(axis=-2)
    to_catch = toxic[..., 1, :].sum(axis=-1, keepdims=True) - (in_band.cumsum(axis=-1) - in_band)
    # Bands are flagged from the top until enough is caught. No threshold can split a tie, so the
    # last band is flagged in part, as if its rows were drawn by lot.
    share = np.clip(to_catch / np.maximum(in_band, 1), 0, 1)
    moved = (harmless.sum(axis=-2) * share[..., None, :]).sum(axis=-1)
    return harmless[..., 1, :].sum(axis=-1) - moved, harmless.sum(axis=(-1, -2))


def extra_false_positives(
    toxic: np.ndarray, flagged: np.ndarray, scores: np.ndarray, group: np.ndarray, groups: int
) -> np.ndarray:
    """The false-positive rate of `flagged`, minus that of `scores` at the same recall.

    `group` numbers the rows' groups from 0. The result has a column for each group and a last one
    for all rows. Its first row is the estimate. The others are bootstrap resamples, in each of
    which the recalls are made equal again.
    """
    band = _bands(scores, toxic, flagged[toxic].mean())
    counts = np.zeros((groups, 2, 2, band.max() + 1), np.int32)
    np.add.at(counts, (group, toxic.astype(int), flagged.astype(int), band), 1)
    tables = np.concatenate([counts[None], resample(counts, RESAMPLES, seed=0)])
    extra, rows = (np.column_stack([each, each.sum(axis=1)]) for each in _extra_flags(tables))
    return ratio(extra, rows)
