"""`keras.ops`, loaded when it is first used, so that naming a method needs no Keras."""

from typing import Any

Tensor = Any


class _Ops:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Something is only inspecting this object.
            raise AttributeError(name)
        from keras import ops

        return getattr(ops, name)


ops = _Ops()
