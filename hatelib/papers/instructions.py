"""How votes on each dialect change with the annotators' instructions."""

import numpy as np
import pandas as pd

from hatelib.metrics.intervals import RESAMPLES, percentiles


def _weights(n: int, rng: np.random.Generator) -> np.ndarray:
    """Equal weights for n things, and then their weights in each bootstrap resample."""
    return np.vstack([np.ones(n), rng.multinomial(n, np.full(n, 1 / n), RESAMPLES)]) / n


def vote_shares(votes: pd.DataFrame, groups: tuple[str, str]) -> pd.DataFrame:
    """The share of "hateful" votes, for each `group` and what the annotators were `told`.

    The group "gap" is the first minus the second. "change" is with guidelines minus by their own
    opinion. Tweets and annotators are both resampled, since 600 votes on 30 tweets by 20 people
    are far from 600 independent ones. `n` counts tweets.
    """
    rng, shares, sizes = np.random.default_rng(0), {}, {}
    tables = {
        told: rows.pivot_table("hateful", ["dialect", "row"], "annotator").astype(float)
        for told, rows in votes.groupby("told", sort=False)
    }
    people = {told: _weights(table.shape[1], rng) for told, table in tables.items()}
    for group in groups:
        sizes[group] = len(tables["guidelines"].loc[group])
        tweets = _weights(sizes[group], rng)
        for told, table in tables.items():
            shares[group, told] = (tweets @ table.loc[group].to_numpy() * people[told]).sum(axis=1)
        shares[group, "change"] = shares[group, "guidelines"] - shares[group, "own opinion"]
    sizes["gap"] = sum(sizes.values())
    for told in (*tables, "change"):
        shares["gap", told] = shares[groups[0], told] - shares[groups[1], told]
    rows = [(*key, each[0], *percentiles(each[1:]), sizes[key[0]]) for key, each in shares.items()]
    return pd.DataFrame(rows, columns=["group", "told", "value", "low", "high", "n"])
