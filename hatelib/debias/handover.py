"""Handing a method from one notebook to the next, with its code if a notebook defined it."""

import base64

import cloudpickle

from hatelib.debias.method import Method
from hatelib.errors import HatelibError


def to_text(method: Method) -> str:
    """A method as a string that `Workspace.save` can keep among a table's facts."""
    try:
        return base64.b64encode(cloudpickle.dumps(method)).decode()
    except Exception as error:  # An object's own pickling code may raise anything.
        raise HatelibError(
            f"{method} cannot be handed to another notebook ({error}). Pass what it needs as "
            "settings, or define it in a module beside the notebooks and import it."
        ) from None


def from_text(text: str) -> Method:
    """The inverse of `to_text`. It runs code, so give it only what your own notebooks saved."""
    return cloudpickle.loads(base64.b64decode(text))
