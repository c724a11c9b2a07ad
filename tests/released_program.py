"""A user's program, which test_released.py runs under a released commit and under this one.

It uses the public names alone. It reads the tables that notebook 01 saved, and writes a model.
"""

import sys
from dataclasses import dataclass

import pandas as pd

from hatelib import Workspace, audit
from hatelib.debias import Experiment, GlobalThreshold, Method, Results, losses


@dataclass(frozen=True)
class FavourBenign(Method):
    name = "favour_benign"
    weight: float = 3.0

    def train(self, trainer):
        weights = trainer.train["toxic"].map({True: 1, False: self.weight})
        trainer.fit(losses.task_loss, parts=["encoder", "classifier"], weights=weights)


workspace = Workspace("demo")
experiment = Experiment.open(workspace)
predictions = experiment.predictions(FavourBenign())
model = experiment.model(GlobalThreshold(0.6, FavourBenign()))
model.save(f"{sys.argv[1]}.hatelib")
found = {
    "answers": model.predict(["zorp the teapot is soggy", "blik the kite is lovely", "hello"]),
    "predictions": predictions,
    "results": Results(experiment.corpus, predictions).table(),
    "audit": audit(predictions.rename(columns={"dialect": "group"}), toxic="grumpy,furious").table,
    "tweets": workspace.load("tweets", made_by="01"),
}
pd.to_pickle(found, f"{sys.argv[1]}.pickle")
