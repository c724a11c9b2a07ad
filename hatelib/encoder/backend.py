"""Keras, which takes seconds to load, and so is loaded only when it is used.

Importing `keras` from here loads it at once. `ops` waits until one of its functions is asked for,
so that a method can be named, and its published runs read, with no Keras at all.
"""

import gc
import os
import sys
from typing import Any

Tensor = Any


def _load() -> Any:
    """Import Keras without the banner about oneDNN, which TensorFlow has no setting to drop."""
    if "keras" not in sys.modules:
        standard_error, was_collecting = os.dup(2), gc.isenabled()
        gc.disable()  # Searching its many new objects for garbage would take a second.
        try:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), 2)
            import keras  # noqa: F401

            gc.freeze()  # They last as long as the process, so no later search need visit them.
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)
            if was_collecting:
                gc.enable()
    return sys.modules["keras"]


def __getattr__(name: str) -> Any:
    if name != "keras":
        raise AttributeError(name)
    return _load()


class _Ops:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Something is only inspecting this object.
            raise AttributeError(name)
        return getattr(_load().ops, name)


ops = _Ops()
