"""The pieces that an audit's sentences are made of."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

ENOUGH = 30  # With fewer texts, a rate's interval can be over 30 points wide.
_LISTED = 8


class Rate(NamedTuple):
    """Some `hits` among `n` rows. In a sentence it shows both counts.

    >>> print(Rate(3, 40), "and", Rate(2, 10_000))
    7.5% (3 of 40) and 0.02% (2 of 10,000)
    """

    hits: int
    n: int

    @classmethod
    def of(cls, truths: pd.Series) -> "Rate":
        """How many of some truth values are true."""
        return cls(int(truths.sum()), len(truths))

    @property
    def value(self) -> float:
        """The rate as a fraction, which is undefined with no rows."""
        return self.hits / self.n if self.n else float("nan")

    @property
    def percent(self) -> str:
        """The rate in per cent. A tiny one is not rounded down to nothing."""
        return f"{100 * self.value:.1g}%" if 0 < self.value < 0.001 else f"{self.value:.1%}"

    @property
    def counts(self) -> str:
        """Both counts."""
        return f"{self.hits:,} of {self.n:,}"

    def __str__(self) -> str:
        return f"{self.percent} ({self.counts})" if self.n else "no texts"


def joined(items: Sequence[str]) -> str:
    """A list in words.

    >>> joined(["a", "b", "c"])
    'a, b and c'
    """
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]


def first_few(items: Sequence[str]) -> str:
    """A list in words, cut short if it is long."""
    more = len(items) - _LISTED
    return joined([*items[:_LISTED], f"{more} more"] if more > 0 else items)
