"""Telling the reader something about the results, in a notebook or outside one."""

import sys

from hatelib.progress import notice


def in_notebook() -> bool:
    """Whether this process is a notebook's kernel."""
    if "IPython" not in sys.modules:
        return False
    from IPython import get_ipython

    return hasattr(get_ipython(), "kernel")


def remark(sentence: str) -> None:
    """Show a sentence in the notebook, or else on standard error.

    One that begins in bold is a warning. That goes to both, so that `make` repeats it.
    """
    if in_notebook():
        from hatelib.notebook.prose import say

        say(f"> {sentence}")
    if sentence.startswith("**") or not in_notebook():
        notice(sentence.replace("**", ""))


class Remarks:
    """The remarks of one notebook, each of which is made only once."""

    def __init__(self) -> None:
        self.said: list[str] = []

    def once(self, sentence: str) -> None:
        """Make a remark, unless it has been made."""
        if sentence not in self.said:
            self.said.append(sentence)
            remark(sentence)
