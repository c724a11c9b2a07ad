"""From a model's several outputs to one toxicity score."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hatelib.data import schemes
from hatelib.errors import HatelibError
from hatelib.tables.values import Names, listed, tidy


def toxic_outputs(outputs: Sequence[Any], said: Names, multi_label: bool) -> list[int]:
    """The places of the outputs that mean toxic, by the user's word or by their plain meaning."""
    names = [tidy(str(each)) for each in outputs]
    if wanted := {tidy(each) for each in listed(said)}:
        # Where the outputs add up to 1, at least one has to be left to mean harmless.
        if wanted <= set(names) and (multi_label or wanted < set(names)):
            return [at for at, name in enumerate(names) if name in wanted]
    elif multi_label and (general := {"toxic", "toxicity"} & set(names)):
        return [names.index(min(general))]
    else:
        toxic = [at for at, name in enumerate(names) if schemes.is_toxic(name)]
        rest = [name for name in names if not schemes.is_toxic(name)]
        if toxic and (multi_label or rest) and all(map(schemes.is_benign, rest)):
            return toxic
    raise HatelibError(
        f"The model's outputs are {', '.join(map(str, outputs))}. Say which of them is toxic, "
        "with --toxic-output (toxic_output in Python)."
    )


def toxicity(values: np.ndarray, places: list[int], multi_label: bool) -> np.ndarray:
    """The largest of the toxic outputs or, where all the outputs add up to 1, their sum."""
    chosen = values[:, places]
    return np.asarray(chosen.max(axis=1) if multi_label else chosen.sum(axis=1).clip(0, 1))


def described(outputs: Sequence[Any], places: list[int], multi_label: bool) -> str:
    """What `toxicity` takes, in words."""
    names = ", ".join(repr(str(outputs[at])) for at in places)
    if len(places) == 1:
        return f"the output {names}"
    return f"the {'largest' if multi_label else 'sum'} of the outputs {names}"
