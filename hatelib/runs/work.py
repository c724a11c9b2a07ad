"""The description of one piece of work, from which its stored file gets its name."""

from dataclasses import dataclass
from typing import Any

from hatelib.progress import notice
from hatelib.runs.identity import Unidentifiable, fingerprint, identify


@dataclass(frozen=True)
class Work:
    """Make one with `Work.of`, just before it is needed: code can change at any time.

    `question` hashes the data, the settings and any code of the user's, and is None if that code
    cannot be identified. `code` hashes hatelib's. `variant` tells apart stored answers that one
    published run stands for, such as those of two devices. Work with a `title` can be published.
    """

    kind: str
    question: str | None
    code: str
    variant: Any
    title: str

    @classmethod
    def of(
        cls, kind: str, data: Any, code: Any = (), *, variant: Any = (), title: str = ""
    ) -> "Work":
        """`data` is what `fingerprint` takes, and `code` any objects that do the work."""
        try:
            identity = identify(code)
        except Unidentifiable as reason:
            notice(
                f"It cannot be shown that the code of {title or kind} is unchanged ({reason}), "
                "so it is run each time and not stored. Pass what it needs as settings."
            )
            return cls(kind, None, "", variant, "")
        return cls(kind, fingerprint(data, identity.own), identity.hatelib, variant, title)
