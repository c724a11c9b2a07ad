"""The one exception for problems that a user can mend."""


class HatelibError(ValueError):
    """Bad input or a missing prerequisite. The message names the cause and the remedy."""

    def _render_traceback_(self) -> list[str]:
        """Have IPython show the message alone, since the stack would only bury it."""
        return [f"HatelibError: {self}"]
