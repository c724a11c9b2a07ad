"""The package behind a reproducible study of fairness in hate speech detection.

docs/api.md lists the public names. Importing this package never loads TensorFlow.
"""

import hatelib.runs.code  # noqa: F401  (first, so that it sees every module being imported)

# isort: split
from hatelib import dialect, metrics
from hatelib.auditing import Audit, audit
from hatelib.errors import HatelibError
from hatelib.workspace import Workspace

__all__ = ["Audit", "HatelibError", "Workspace", "audit", "dialect", "metrics"]
__version__ = "0.1.0"
