"""Putting a sample of the records to a language model."""

from collections.abc import Sequence
from typing import Protocol

import pandas as pd

from hatelib.culture.experiment import CultureExperiment
from hatelib.culture.prompts import Chat, Prompt


class Responder(Protocol):
    """A local model or an endpoint."""

    def replies(self, chats: Sequence[Chat]) -> list[str]:
        """A reply to each chat."""


def sample(experiment: CultureExperiment, protocol: str, part: str, n: int) -> pd.DataFrame:
    """`n` records, or all if that is 0, from the "train" or "test" part of the first split."""
    task = experiment.task(protocol, experiment.seeds[0])
    rows = experiment.data.records.loc[(task.train if part == "train" else task.queries).index]
    chosen = rows.sample(min(n or len(rows), len(rows)), random_state=task.seed)
    return chosen.assign(protocol=protocol, seed=task.seed).reset_index(names="record")


def chats(experiment: CultureExperiment, prompt: Prompt, records: pd.DataFrame) -> list[Chat]:
    """The chat for each record."""
    data = experiment.data
    pairs = zip(records["post"], records["annotator"], strict=True)
    return [prompt.messages(data.texts[post], data.annotators.iloc[who]) for post, who in pairs]


def zero_shot(
    experiment: CultureExperiment, responder: Responder, prompt: Prompt, records: pd.DataFrame
) -> list[float]:
    """Each record's score from the reply, NaN where that could not be parsed."""
    return [prompt.parse(each) for each in responder.replies(chats(experiment, prompt, records))]
