"""The figures that the two papers report, kept as cited data to show beside ours.

`dialect.csv` is from Iftimie and Zinn (2020), Figures 7 and 12 to 14, on Founta. Its Figure 8
has the Xia and Beutel rows of Figure 13 the other way round; Figure 13 is followed, since its
accuracies match Figure 7's. `culture.csv` is from "Seeing Hate Differently", Tables 1 and 2.
Its "table" 6 is section 6: the mean score of a sentence about one target, for one group.
"""

from pathlib import Path

import pandas as pd

__all__ = ["reported"]


def reported(paper: str) -> pd.DataFrame:
    """The "dialect" or the "culture" paper's figures, as fractions."""
    return pd.read_csv(Path(__file__).with_name(f"{paper}.csv"))
