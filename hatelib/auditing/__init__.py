"""Auditing any classifier from a table of its predictions. Nothing here loads TensorFlow."""

from hatelib.auditing.measure import audit
from hatelib.auditing.report import Audit

__all__ = ["Audit", "audit"]
