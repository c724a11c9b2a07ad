"""Which arithmetic the present code does, so that the right published runs are used for it."""

# Raise a family's version when a change is meant to move its results. `make accept` says when.
TRAINING_VERSIONS = {
    "top layer": 1,  # An encoder of which only the last layer is trained.
    "fine-tuning": 2,  # An encoder of which several layers are trained.
    "estimator": 1,  # A scikit-learn classifier on the dialect study's folds.
    "culture": 2,  # The culture study's factorisation and its linear models.
    "language model": 1,
    "scoring": 1,  # A classifier from the hub, which is only asked and not trained.
}
