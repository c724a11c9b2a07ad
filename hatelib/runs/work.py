"""The description of one piece of work, from which its files get their names."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hatelib.progress import notice
from hatelib.runs.identity import Unidentifiable, fingerprint, identify
from hatelib.runs.naming import RunName


@dataclass(frozen=True)
class Work:
    """Make one with `Work.of`, just before it is needed: code can change at any time.

    - `key` names its file in the run store, and changes with any edit to the code behind it. It is
      None if that code cannot be identified, and then nothing is stored.
    - `name` names its file among the published runs. It is None for work that is never published.
    - `code` has the digests of hatelib's modules that do the work.
    - `yours` says whether any code of the user's own takes part.
    """

    kind: str
    title: str
    key: str | None
    name: RunName | None
    code: frozenset[str]
    yours: bool

    @classmethod
    def of(
        cls,
        kind: str,
        data: Any,
        code: Any = (),
        *,
        settings: Mapping[str, Any] | None = None,
        variant: Any = (),
        title: str = "",
        family: str = "",
    ) -> "Work":
        """Describe some work, whose files go in the folder `kind`.

        `data` is anything that `fingerprint` takes, `code` any objects that do the work, and
        `settings` its method and other dataclasses. `variant` tells apart stored answers that one
        published run stands for, such as those of two devices. Work can be published if it has a
        `family`, which is a key of `TRAINING_VERSIONS`.
        """
        settings, title = dict(settings or {}), title or kind
        try:
            identity = identify(code, settings)
        except Unidentifiable as reason:
            notice(
                f"It cannot be shown that the code of {title} is unchanged ({reason}), "
                "so it is run each time and not stored. Pass what it needs as settings."
            )
            return cls(kind, title, None, None, frozenset(), yours=True)
        digest = fingerprint(data)
        key = fingerprint(digest, identity.own, sorted(identity.hatelib), variant)
        name = RunName.of(family, digest, settings) if family else None
        return cls(kind, title, key, name, identity.hatelib, identity.yours)
