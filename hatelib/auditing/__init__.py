"""Auditing any classifier. TensorFlow is loaded only to run a model that is given by name."""

from hatelib.auditing.entry import audit
from hatelib.auditing.report import Audit

__all__ = ["Audit", "audit"]
