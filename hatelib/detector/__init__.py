"""A detector of hate that can be handed over, and the same for anyone's labelled texts."""

from hatelib.detector.own import TrainedModel, train

__all__ = ["TrainedModel", "train"]
