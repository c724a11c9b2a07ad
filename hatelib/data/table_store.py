"""What data needs of a workspace, so that this layer need not know of notebooks."""

from typing import Any, Protocol

import pandas as pd


class TableStore(Protocol):
    """A place where one notebook leaves tables for the next."""

    def save(self, name: str, table: pd.DataFrame, **facts: Any) -> None:
        """Leave a table, with any facts that JSON can hold."""
