"""The loss rises. Without cross-fitting, a training row's q holds its own label, so the classifier
trusts q more than it deserves on rows whose labels are not in it."""

from dataclasses import replace

from hatelib.culture.results import losses

leaky = experiment.run(replace(model, cross_fit=False), "annotation", seed, "validation")
answer = losses(leaky).mean()
print(f"{answer:.4f}, against {choice.min():.4f} with cross-fitting")
