"""Where a notebook finds the files of the notebooks before it, and puts its own."""

import io
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from hatelib.errors import HatelibError
from hatelib.files import atomic, read_csv, to_csv, write_text
from hatelib.profiles import get_profile, require
from hatelib.runs.store import RunStore

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLE_FORMAT = 1
MANIFEST = "HATELIB_MANIFEST"
_DEFAULT_DATA = {"dialect": "davidson", "culture": "crehate"}


def project_root() -> Path:
    """The nearest folder, from the working directory up, that holds the notebooks and Makefile."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "notebooks").is_dir() and (folder / "Makefile").is_file():
            return folder
    raise HatelibError(
        f"{Path.cwd()} is not inside a copy of the study. Change to one, or lay one out with "
        "`hatelib init DIR`."
    )


def track(path: Path) -> Path:
    """Tell the notebook runner, if there is one, that the notebook is stale once `path` changes."""
    if manifest := os.environ.get(MANIFEST):
        with open(manifest, "a", encoding="utf-8") as file:
            file.write(f"{path}\n")
    return path


class Workspace:
    """The folders of one profile on one dataset.

    Only the standard profile, on the default data and settings, writes to `notebooks/` and
    `figures/`. Anything else writes under `build/<profile>[-<data>][-<variant>]/`. A variant
    reads the plain workspace's tables where it has none of its own.
    """

    def __init__(
        self,
        profile: str = "standard",
        data: str = "",
        variant: str = "",
        settings: Mapping[str, Any] | None = None,
        *,
        study: str = "dialect",
    ) -> None:
        self.profile, self.root = get_profile(profile, settings), project_root()
        default = "generated" if profile == "demo" else _DEFAULT_DATA[study]
        self.data, variant = data or default, variant or ("custom" if settings else "")
        for name, value in (("corpus", self.data), ("variant", variant)):
            require(
                bool(re.fullmatch(r"[\w-]*", value)), name, value, "a name of letters and digits"
            )
        plain = profile if self.data == default else f"{profile}-{self.data}"
        self.name = f"{plain}-{variant}" if variant else plain
        self.folder, self._plain = self.root / "build" / self.name, self.root / "build" / plain
        published = self.root if self.name == "standard" else self.folder
        self.figures, self.notebooks = published / "figures", published / "notebooks"
        self.store = RunStore(Path(os.environ.get("HATELIB_RUNS") or self.root / "build" / "runs"))
        self.caption = f"profile: {profile}{f' ({variant})' if variant else ''} · data: {self.data}"

    def __repr__(self) -> str:
        from hatelib.encoder.device import device_name

        return f"{self.caption} · encoder: {self.profile.encoder.model} · device: {device_name()}"

    def user_file(self, path: str) -> Path | str:
        """A user's file, relative to the project's root. "" stays ""."""
        return track(self.root / Path(path).expanduser()) if path else ""

    def save(self, name: str, table: pd.DataFrame, **facts: Any) -> None:
        """Hand a table on to later notebooks, with any facts that JSON can hold."""
        table = table.copy()
        table.attrs = json.loads(json.dumps({"format": TABLE_FORMAT, **facts}))
        with atomic(track(self.folder / f"{name}.parquet")) as scratch:
            table.to_parquet(scratch)

    def load(self, name: str, *, made_by: str) -> pd.DataFrame:
        """A table that notebook number `made_by` saved. Its facts are in `attrs`."""
        for folder in (self.folder, self._plain):
            if track(path := folder / f"{name}.parquet").exists():
                table = pd.read_parquet(path)
                if table.attrs["format"] > TABLE_FORMAT:
                    raise HatelibError(f"{path} was written by a newer hatelib. Upgrade hatelib.")
                return table
        raise HatelibError(
            f"build/{self.name}/{name}.parquet is missing, because notebook {made_by} has not been "
            f"run with this profile and data. Run it first, in JupyterLab or with `make {made_by}`."
        )

    def publish(self, name: str, table: pd.DataFrame) -> None:
        """Write a table of results as `figures/<name>.csv`."""
        write_text(track(self.figures / f"{name}.csv"), to_csv(table))

    def published(self, name: str) -> pd.DataFrame | None:
        """A published table, or None if its notebook has not been run."""
        path = track(self.figures / f"{name}.csv")
        return read_csv(path, text_columns=("fold", "group")) if path.exists() else None

    def figure(self, name: str, figure: "Figure", table: pd.DataFrame | None, alt: str) -> None:
        """Show a figure, and save it beside the table that it was drawn from."""
        from IPython.display import Image, display

        from hatelib.notebook.plots.theme import render

        png = io.BytesIO()
        render(figure, png, self.caption)
        with atomic(track(self.figures / f"{name}.png")) as scratch:
            scratch.write_bytes(png.getvalue())
        if table is not None:
            self.publish(name, table)
        display(Image(png.getvalue(), alt=alt, width=int(figure.get_figwidth() * 90)))
