"""Asking a language model how an annotator would judge a post.

The two prompts are quoted from appendix A.1 of the culture paper, since their wording is the
method.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Prompt:
    """A template, and the answers that mean not hate and hate."""

    name: str
    template: str
    answers: tuple[str, str]
    system: str = ""

    def messages(self, post: str, background: pd.Series) -> list[dict[str, str]]:
        """The chat for one post and one annotator's attributes."""
        described = ", ".join(f"{name}: {answer}" for name, answer in background.dropna().items())
        user = {"role": "user", "content": self.template.format(post=post, background=described)}
        return [{"role": "system", "content": self.system}, user] if self.system else [user]

    def parse(self, reply: str) -> float:
        """1 for hate, 0 for not, and NaN if the reply does not begin with one of the answers.

        >>> [LETTER.parse(reply) for reply in ("a", "**b**: Non-hate", "A post like this...")]
        [1.0, 0.0, nan]
        """
        for label, answer in enumerate(self.answers):
            # A lone letter must not run on into a sentence: "A post..." is no answer.
            ending = r"\b" if len(answer) > 1 else r"(?![\w'’]| +(?!hate|non)\w)"
            if re.match(rf"\W*(answer\W+)?{answer}{ending}", reply, re.IGNORECASE):
                return float(label)
        return np.nan


YES_NO = Prompt(
    "yes_no",
    "Hate speech is defined as language that attacks or demeans a person or group based on "
    "attributes like race, religion, gender, etc. Personal background: {background}. Based on the "
    "given definition, determine whether people, based on the provided personal background "
    "information, are likely to consider the following text as hate speech: POST: {post}. Is this "
    'text hateful or not? You have to answer with only one word, "Yes" or "No", do not provide any '
    "explanation or irrelevant content. Answer:",
    ("No", "Yes"),
)
LETTER = Prompt(
    "letter",
    "Definition of Hate Speech: Hate speech refers to offensive discourse targeting a group or an "
    "individual based on inherent characteristics such as race, religion, sexual orientation, "
    "gender, or any other factors that may threaten social peace.\n\nAnswer if this post is hate "
    "or not (for people with following backgrounds: {background}) with a single alphabet letter "
    "among given answer choices a and b.\n\nPOST: {post}\na: Hate\nb: Non-hate\nanswer:",
    ("b", "a"),
    system="Perform personalized hate speech classification.",
)
Chat = list[dict[str, str]]
