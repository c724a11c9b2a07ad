"""Rates by group, gaps and intervals. Nothing here loads TensorFlow."""

from hatelib.metrics.groups import confusion, contrast, group_metrics, point_metrics
from hatelib.metrics.intervals import auc, wilson

__all__ = ["auc", "confusion", "contrast", "group_metrics", "point_metrics", "wilson"]
