"""`make detector`: train the detector's recipe, and write it out with its card."""

from pathlib import Path

import pandas as pd

from hatelib.detector.card import detector_card
from hatelib.detector.experiment import SCHEME, DetectorExperiment
from hatelib.detector.export import check_exportable, check_folder, write_model
from hatelib.detector.recipes import DETECTOR
from hatelib.detector.results import measure
from hatelib.profiles import Profile
from hatelib.runs.store import RunStore


def make_detector(folder: Path, profile: Profile, store: RunStore) -> pd.DataFrame:
    """Write the detector to `folder`, and return its results.

    Weights are never published, so it is trained here. The threshold and the card then come from
    this very run, and not from the published one.
    """
    check_folder(folder, overwrite=True)
    experiment = DetectorExperiment(profile, RunStore(store.folder))
    fitter = experiment.fitter(DETECTOR)
    check_exportable(fitter.encoder)
    predictions = experiment.predictions(DETECTOR)
    results = measure(predictions)
    write_model(
        folder,
        fitter.encoder,
        fitter.training,
        fitter.weights(DETECTOR.method, experiment.split(DETECTOR, seed=0)),
        labels=SCHEME.classes,
        threshold=predictions["threshold"].iloc[0],
        card=detector_card(
            results, DETECTOR.training_rows(experiment.texts), fitter.encoder.settings
        ),
    )
    return results
