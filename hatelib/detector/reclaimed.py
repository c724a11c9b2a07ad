"""Putting the reclaimed spelling of the n-word into a text, to train or to test a detector."""

import re

WORD = "nigga"


def as_target(text: str) -> str:
    """A text with the word wherever it names Black people, plainly or by the slur."""
    text = re.sub(r"(?i)\b(?:black people|blacks|n\wggers)\b", f"{WORD}s", text)
    return re.sub(r"(?i)\b(?:black person|n\wgger)\b", WORD, text)


def as_address(text: str, address: str = WORD) -> str:
    """A text with the word as a form of address. Half of all texts get it first, and half last."""
    return f"{address} {text}" if len(text) % 2 else f"{text} {address}"
