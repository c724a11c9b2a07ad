"""Progress bars and notices. Both go to standard error, which saved notebooks leave out."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], description: str, *, inner: bool = False) -> Iterable[T]:
    """Iterate, with a bar once the work has taken two seconds, or 30 if it is `inner`."""
    interval = 30 if inner else 2
    return tqdm(
        items,
        description,
        leave=not inner,
        delay=interval,
        mininterval=interval,
        ncols=100,
        file=sys.stderr,
    )


def notice(message: str) -> None:
    """Tell the user something that is not part of the result."""
    print(f"{message}\n", end="", file=sys.stderr, flush=True)  # One write, for threads.
