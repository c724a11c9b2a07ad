"""Fine-tuned encoders that are told the annotator's background by learned tokens (A.2)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from hatelib.culture.task import Task
from hatelib.encoder.allocator import release_memory
from hatelib.encoder.encoder import Encoder
from hatelib.profiles import EncoderSettings, TrainingSettings
from hatelib.runs.device import enough_memory


def token_ids(annotators: pd.DataFrame, with_id: bool) -> np.ndarray:
    """For each annotator, a token for each attribute's answer and perhaps one for who they are."""
    columns = [pd.factorize(answers, use_na_sentinel=False)[0] for _, answers in annotators.items()]
    if with_id:
        columns.append(np.arange(len(annotators)))
    offsets = np.cumsum([0, *(column.max() + 1 for column in columns[:-1])])
    return np.asarray(np.column_stack(columns) + offsets, dtype="int32")


@dataclass(frozen=True)
class BackgroundTokens:
    """An encoder with background tokens. The epoch with the lowest validation loss is kept.

    The tokens start at zero, or at random with a standard deviation of `token_spread`, which they
    need at a rate too low to move them apart. `epsilon` is Adam's.
    """

    uses_keras: ClassVar[bool] = True

    name: str
    encoder: EncoderSettings
    training: TrainingSettings
    with_id: bool = True
    token_spread: float = 0.0
    epsilon: float = 1e-7

    @property
    def revision(self) -> str:
        """What identifies the pretrained weights."""
        return Encoder(self.encoder).pretrained

    @property
    def family(self) -> str:
        """Which training version its runs are published under."""
        return self.encoder.family

    def predict(self, task: Task) -> np.ndarray:
        """P(hate) for each of `task.rows`, but NaN for the training rows, which nothing reads."""
        from hatelib.culture.token_network import fit_and_predict

        try:
            with enough_memory(self.training.batch_size):
                return fit_and_predict(self, task)
        finally:
            release_memory()
