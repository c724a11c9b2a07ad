"""What the homework's hidden tests call. It is in the autograder, and in no student's copy."""

import json
from pathlib import Path

import pandas as pd

from hatelib.display.exercises import fits

HERE = Path(__file__).resolve().parent


def assert_right(question, function, table):
    """Fail unless a function gives the solution's answer on every hidden sample of a table."""
    assert callable(function), "The notebook does not define this function."
    for sample in json.loads((HERE / "hidden.json").read_bytes()):
        assert fits(function(pd.DataFrame(sample[table])), sample["keys"][question])
