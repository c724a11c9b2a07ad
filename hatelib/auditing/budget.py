"""Finding the threshold for a budget of false positives, on rows that do not then test it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hatelib.errors import HatelibError
from hatelib.tables.reader import Table


@dataclass(frozen=True)
class Budget:
    """At most `share` of harmless texts may be flagged. The rows marked `tuning` decide how.

    Of those, only one copy of each text is `counted`.
    """

    share: float
    toxic: pd.Series
    tuning: pd.Series
    counted: pd.Series

    @classmethod
    def on_half(cls, share: float, table: Table, toxic: pd.Series) -> "Budget":
        """Tune on a seeded random half. A pair, or else the copies of a text, stay on one side."""
        row = pd.Series(table.rows.index, table.rows.index)
        unit = copy = table.rows.get("copy", row)
        if "pair" in table.rows:
            unit = row.groupby(table.names("pair")).transform("first").fillna(row)
        codes, units = pd.factorize(unit)
        chosen = np.random.default_rng(0).permutation(len(units)) < len(units) / 2
        tuning = pd.Series(chosen[codes], toxic.index)
        if tuning[~toxic].nunique() < 2:
            raise HatelibError("--max-fpr needs harmless texts in each half of the rows. Add more.")
        counted = tuning & ~pd.concat([copy, toxic, tuning], axis=1, ignore_index=True).duplicated()
        if (harmless := (counted & ~toxic).sum()) * share < 10:
            table.notes.append(
                f"The threshold is rough: only {harmless:,} harmless texts chose it, and the "
                "budget allows under 10 of them to be flagged."
            )
        return cls(share, toxic, tuning, counted)

    def threshold(self, scores: pd.Series, what: str) -> float:
        """A threshold that flags as many of the tuning rows as the budget allows."""
        if scores.isin([0, 1]).all():
            raise HatelibError(f"--max-fpr needs scores, and the {what} are all 0 or 1.")
        seen = scores[self.counted]
        harmless = seen[~self.toxic].sort_values(ascending=False)
        spared = float(harmless.iloc[int(self.share * len(harmless) + 1e-9)])
        if not (seen > spared).any():
            raise HatelibError(
                f"No threshold keeps to --max-fpr {self.share:g} and flags anything, since too "
                f"many harmless texts have the highest of the {what}. Allow a larger share."
            )
        flagged = float(seen[seen > spared].min())
        # Any number between those two scores would do, so take one that is short to write.
        between = (round((spared + flagged) / 2, digits) for digits in range(17))
        return next((each for each in between if spared < each < flagged), flagged)
