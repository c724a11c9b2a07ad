"""Where a notebook finds its runs and its data, and puts its results."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from hatelib.data.corpora import FROM_FILE
from hatelib.errors import HatelibError
from hatelib.files import atomic, read_csv, to_csv, write_text
from hatelib.profiles import get_profile, require
from hatelib.progress import remark
from hatelib.workspace import commands, own_files
from hatelib.workspace.stores import open_stores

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
    reads the tables of the `plain_folder`, which has no variant, where it has none of its own.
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
        build = self.root / "build"
        self.folder, self.plain_folder = build / self.name, build / plain
        self.study, self.is_plain_study = study, self.name == profile
        outputs = self.root if self.name == "standard" else self.folder
        self.figures, self.notebooks = outputs / "figures", outputs / "notebooks"
        named = f"{profile} ({variant})" if variant else profile
        self.caption = f"profile: {named} · data: {data}"
        overrides = [
            f"{name}={value if isinstance(value, str) else repr(value)}"
            for name, value in (settings or {}).items()
        ]
        self.choices = {
            "profile": profile,
            _DATA_SETTING[study]: "" if data == default else data,
            "variant": variant,
            "params": shlex.join(overrides),
        }
        self._data = data
        self._said: set[str] = set()
        self.store, self.long_store = open_stores(self.root, self.remark_once, self.command)

    def __repr__(self) -> str:
        from hatelib.runs.device import device_name

        return f"{self.caption} · encoder: {self.profile.encoder.model} · device: {device_name()}"

    def _repr_markdown_(self) -> str:
        return f"{self.warning}`{self!r}`"

    @property
    def warning(self) -> str:
        """A paragraph that the demo must begin with, unless the runner puts it above the title."""
        if self.profile.name == "demo" and commands.GIVEN not in os.environ:
            return f"{INVENTED}\n\n"
        return ""

    def remark_once(self, sentence: str) -> None:
        """Tell the reader something about the results, unless this notebook has said it."""
        if sentence not in self._said:
            self._said.add(sentence)
            remark(sentence)

    def command(self, target: str) -> str:
        """The `make` command for a target, with this workspace's profile, data and settings."""
        choices = dict(self.choices)
        if self.data in FROM_FILE:
            file = own_files.claimed(self.plain_folder, self.study)
            choices[_FILE_SETTING[self.study]] = file or "FILE"
        variables = os.environ.get(commands.GIVEN) or commands.as_make_variables(choices)
        return f"make {target} {variables}".strip()

    def side_file(self, path: str) -> Path | str:
        """Any file of the user's, relative to the project's root. "" stays ""."""
        return self.root / Path(path).expanduser() if path else ""

    def user_file(self, path: str) -> Path | str:
        """The same for the user's main file, whose results get a folder of their own."""
        file = self.side_file(path)
        if isinstance(file, Path) and file.is_file() and self.data in FROM_FILE:
            name = own_files.data_name(self.root, self.profile.name, self._data, self.study, file)
            if name != self._data:
                raise HatelibError(
                    f"build/{self.plain_folder.name} holds the results of another file. For "
                    f'{file.name}, set {_DATA_SETTING[self.study]} = "{name}" in each notebook.'
                )
            own_files.claim(self.plain_folder, self.study, file, self.root)
        return file

    def save(self, name: str, table: pd.DataFrame, **facts: Any) -> None:
        """Leave a table for other notebooks to `load`, with any facts that JSON can hold."""
        table = table.copy()
        table.attrs = json.loads(json.dumps({"format": TABLE_FORMAT, **facts}))
        with atomic(self.folder / f"{name}.parquet") as scratch:
            table.to_parquet(scratch)

    def load(self, name: str, *, made_by: str) -> pd.DataFrame:
        """A table as notebook number `made_by` last saved it. Its facts are in `attrs`."""
        path, remedy = self.folder / f"{name}.parquet", f"`{self.command(made_by)}`"
        if not path.exists():
            path = self.plain_folder / path.name
        try:
            table = pd.read_parquet(path)
        except (OSError, ValueError):
            raise HatelibError(
                f"build/{self.name}/{path.name} is {'damaged' if path.exists() else 'missing'}. "
                f"Run notebook {made_by} with these settings, in JupyterLab or with {remedy}."
            ) from None
        if table.attrs["format"] > TABLE_FORMAT:
            raise HatelibError(f"{path} was written by a newer hatelib. Upgrade hatelib.")
        return table

    def write_result(self, name: str, table: pd.DataFrame) -> None:
        """Write a table of results as `figures/<name>.csv`."""
        write_text(self.figures / f"{name}.csv", to_csv(table))

    def read_result(self, name: str) -> pd.DataFrame | None:
        """A table of results from `figures/`, or None if its notebook has not been run."""
        path = self.figures / f"{name}.csv"
        return read_csv(path, text_columns=("fold", "group")) if path.exists() else None

    def figure(self, name: str, figure: "Figure", table: pd.DataFrame | None, alt: str) -> None:
        """Show a figure, and save it beside the table that it was drawn from.

        It is saved as PNG, and also in any other `rcParams["savefig.format"]`, such as "pdf".
        """
        from IPython.display import Image, display
        from matplotlib import rcParams

        from hatelib.workspace.figures import render

        for kind in {"png", rcParams["savefig.format"]}:
            with atomic(self.figures / f"{name}.{kind}") as scratch:
                render(figure, scratch, self.caption, kind)
        if table is not None:
            self.write_result(name, table)
        png = (self.figures / f"{name}.png").read_bytes()
        display(Image(png, alt=alt, width=int(figure.get_figwidth() * 90)))
