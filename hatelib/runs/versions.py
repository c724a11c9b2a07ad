"""Which arithmetic the present code does, so that the right published runs are used for it."""

import functools
import json
from collections.abc import Set
from pathlib import Path
from typing import Any

# Raise a family's version when a change is meant to move its results. `make accept` says when.
TRAINING_VERSIONS = {
    "top layer": 1,  # An encoder of which only the last layer is trained.
    "fine-tuning": 2,  # An encoder of which several layers are trained.
    "estimator": 1,  # A scikit-learn classifier on the dialect study's folds.
    "culture": 2,  # The culture study's factorisation and its linear models.
    "language model": 1,
    "scoring": 1,  # A classifier from the hub, which is only asked and not trained.
}
# `make accept` writes this file.
ACCEPTED = Path(__file__).with_name("accepted.json")


def last_acceptance() -> dict[str, Any]:
    """The digests of the accepted `code`, and the commit that each of the `canaries` must match."""
    return dict(json.loads(ACCEPTED.read_bytes()))


@functools.cache
def _accepted_code() -> frozenset[str]:
    return frozenset(last_acceptance()["code"])


def is_accepted(code: Set[str]) -> bool:
    """Whether `make accept` has passed on all of some code, given as `Identity.hatelib`."""
    return code <= _accepted_code()
