"""A placebo for a dialect's spellings: ordinary typing mistakes."""

import difflib
import random


def words_changed(before: str, after: str) -> int:
    """How many of a text's words another version of it drops or changes, and at least one.

    >>> words_changed("they are not going home", "they ain't goin home")
    3
    """
    words = before.split()
    blocks = difflib.SequenceMatcher(None, words, after.split()).get_matching_blocks()
    return max(1, len(words) - sum(block.size for block in blocks))


def with_typos(text: str, n: int) -> str:
    """A text in which up to `n` words each have two letters swapped, or one dropped or doubled.

    The same text always gets the same mistakes.
    """
    words, rng = text.split(), random.Random(text)
    long_enough = [at for at, word in enumerate(words) if len(word) > 2]
    for at in rng.sample(long_enough, min(n, len(long_enough))):
        word = words[at]
        place = rng.randrange(1, len(word) - 1)
        head, one, two, tail = word[:place], word[place], word[place + 1], word[place + 2 :]
        mistakes = [two, one + one + two] if one == two else [two, one + one + two, two + one]
        words[at] = head + rng.choice(mistakes) + tail
    return " ".join(words)
