"""Where a notebook finds the files of the notebooks before it, and puts its own."""

import io
import json
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from hatelib.data.corpora import FROM_FILE
from hatelib.errors import HatelibError
from hatelib.files import atomic, read_csv, to_csv, track, write_text
from hatelib.notebook import lineage, own_files
from hatelib.notebook.remarks import remark
from hatelib.profiles import get_profile, require
from hatelib.progress import notice
from hatelib.runs.archive import EARLIER_MODES, LONG, MODE, Archive
from hatelib.runs.identity import fingerprint
from hatelib.runs.store import RunStore

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLE_FORMAT = 1
INVENTED = (
    "**This is the demo. Its texts, its two “dialects” and its annotators are invented.** It shows "
    "how the methods work, and says nothing of real speech, real people or the two papers."
)
_DEFAULT_DATA = {"dialect": "davidson", "culture": "crehate"}
_DATA_SETTING = {"dialect": "corpus", "culture": "culture_data"}
_FILE_SETTING = {"dialect": "corpus_file", "culture": "culture_file"}
_ORIGIN = "hatelib_origin"


class _Found(NamedTuple):
    """A stored table, the files that it rests on, and why it is out of date, if it is."""

    table: pd.DataFrame
    origin: dict[str, Any]
    inputs: lineage.Digests
    outdated: str
    path: Path


def project_root() -> Path:
    """The nearest folder, from the working directory up, that holds the notebooks and Makefile."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "notebooks").is_dir() and (folder / "Makefile").is_file():
            return folder
    raise HatelibError(
        f"{Path.cwd()} is not inside a copy of the study. Change to one, or lay one out with "
        "`hatelib init DIR`."
    )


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
        data, variant = data or default, variant or ("custom" if settings else "")
        for name, value in (("corpus", data), ("variant", variant)):
            require(
                bool(re.fullmatch(r"[\w-]*", value)), name, value, "a name of letters and digits"
            )
        plain = profile if data == default else f"{profile}-{data}"
        self.data, self.name = own_files.kind_of(data), f"{plain}-{variant}" if variant else plain
        self.folder, self._plain = self.root / "build" / self.name, self.root / "build" / plain
        published = self.root if self.name == "standard" else self.folder
        self.figures, self.notebooks = published / "figures", published / "notebooks"
        self.caption = f"profile: {profile}{f' ({variant})' if variant else ''} · data: {data}"
        self._study, self._data = study, data
        overrides = [
            f"{name}={value if isinstance(value, str) else repr(value)}"
            for name, value in (settings or {}).items()
        ]
        self._choices = {
            "profile": profile,
            _DATA_SETTING[study]: data * (data != default),
            "variant": variant,
            "params": shlex.join(overrides),
        }
        mode = os.environ.get(MODE) or "unless-stored"
        mode = EARLIER_MODES.get(mode, mode)
        runs = Archive(self.root / "runs", mode, self._remark, self.command("all"))
        folder = Path(os.environ.get("HATELIB_RUNS") or self.root / "build" / "runs")
        self.store, long = RunStore(folder, runs), bool(os.environ.get(LONG))
        mode = mode if long or mode == "refresh" else "prefer"
        # For the runs that take hours. Only `make long` trains them, and the rest read runs/.
        self.long_store = RunStore(
            folder, replace(runs, mode=mode, command=self.command("long"), long=True), long
        )
        self._inputs: lineage.Digests = {}
        self._remarks: list[str] = []

    def __repr__(self) -> str:
        from hatelib.encoder.device import device_name

        return f"{self.caption} · encoder: {self.profile.encoder.model} · device: {device_name()}"

    def _repr_markdown_(self) -> str:
        return f"{self.warning}`{self!r}`"

    @property
    def warning(self) -> str:
        """A paragraph that the demo must begin with, unless the runner puts it above the title."""
        return f"{INVENTED}\n\n" * (self.profile.name == "demo" and not lineage.choices())

    def command(self, target: str) -> str:
        """The `make` command for a target, with this workspace's profile, data and settings."""
        choices = lineage.choices() or self._choices
        if self.data in FROM_FILE and not choices.get(file := _FILE_SETTING[self._study]):
            choices = {**choices, file: own_files.claimed(self._plain, self._study) or "FILE"}
        given = (f"{k.upper()}={shlex.quote(each)}" for k, each in choices.items() if each)
        given = (each for each in given if each != "PROFILE=standard")
        return " ".join(["make", target, *given])

    def _remark(self, sentence: str) -> None:
        """Say something of where the results come from: once here, and wherever they are read."""
        if sentence in self._remarks:
            return
        self._remarks.append(sentence)
        remark(sentence)

    def side_file(self, path: str) -> Path | str:
        """Any file of the user's, relative to the project's root. "" stays ""."""
        if not path:
            return ""
        file = track(self.root / Path(path).expanduser())
        self._inputs |= lineage.digests([file], self.root)
        return file

    def user_file(self, path: str) -> Path | str:
        """The same for the user's main file, whose results get a folder of their own."""
        file = self.side_file(path)
        if isinstance(file, Path) and file.is_file() and self.data in FROM_FILE:
            name = own_files.data_name(self.root, self.profile.name, self._data, self._study, file)
            if name != self._data:
                raise HatelibError(
                    f"build/{self._plain.name} holds the results of another file. For {file.name}, "
                    f'set {_DATA_SETTING[self._study]} = "{name}" in each notebook.'
                )
            own_files.claim(self._plain, self._study, file, self.root)
        return file

    def save(self, name: str, table: pd.DataFrame, **facts: Any) -> None:
        """Hand a table on to later notebooks, with any facts that JSON can hold."""
        origin = {
            "inputs": self._inputs | lineage.digests(lineage.imported_files(), self.root),
            "notebooks": lineage.digests((self.root / "notebooks").glob("*.ipynb"), self.root),
            "profile": fingerprint(self.profile),
            "options": json.loads(os.environ.get(lineage.OPTIONS) or "null"),
            "remarks": self._remarks,
        }
        table = table.copy()
        table.attrs = json.loads(json.dumps({"format": TABLE_FORMAT, _ORIGIN: origin, **facts}))
        with atomic(track(self.folder / f"{name}.parquet")) as scratch:
            table.to_parquet(scratch)

    def _read(self, name: str, made_by: str) -> _Found | None:
        paths = (track(folder / f"{name}.parquet") for folder in (self.folder, self._plain))
        if not (path := next(filter(Path.exists, paths), None)):
            return None
        try:
            table = pd.read_parquet(path)
        except (OSError, ValueError):
            notice(f"{path} is damaged.")
            return None
        if table.attrs["format"] > TABLE_FORMAT:
            raise HatelibError(f"{path} was written by a newer hatelib. Upgrade hatelib.")
        origin = table.attrs.pop(_ORIGIN, {})
        notebooks = origin.get("notebooks", {}).items()
        maker = {file: each for file, each in notebooks if Path(file).name[:3] == f"{made_by}_"}
        inputs = origin.get("inputs", {}) | maker
        if not origin:
            outdated = "an earlier hatelib made it"
        elif origin["profile"] != fingerprint(self.profile):
            outdated, origin["options"] = "it was made with other settings", None
        else:
            outdated = (file := lineage.changed(inputs, self.root)) and f"{file} has changed"
        return _Found(table, origin, inputs | lineage.digests([path], self.root), outdated, path)

    def load(self, name: str, *, made_by: str) -> pd.DataFrame:
        """A table that notebook number `made_by` saved. Its facts are in `attrs`.

        In a notebook, that one is run first if the table is missing or out of date.
        """
        found = self._read(name, made_by)
        if (not found or found.outdated) and lineage.can_make(made_by):
            ours = found and found.path.parent == self.folder
            options = found.origin.get("options") if found and ours else None
            if options or self.data not in FROM_FILE:  # Only the options name the file.
                lineage.make(made_by, options or lineage.options(self._choices), self.root)
                found = self._read(name, made_by)
        if not found:
            raise HatelibError(
                f"build/{self.name}/{name}.parquet is missing, because notebook {made_by} has not "
                f"been run with this profile and data. Run it first, in JupyterLab or with "
                f"`{self.command(made_by)}`."
            )
        if found.outdated:
            self._remark(
                f"**The table {name} may be out of date:** {found.outdated}. Run notebook "
                f"{made_by} again."
            )
        self._inputs |= found.inputs
        for sentence in found.origin.get("remarks", []):
            self._remark(sentence)
        return found.table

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
