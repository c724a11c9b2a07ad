"""The `hatelib` command."""

import argparse
import io
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hatelib import Workspace, __version__, audit
from hatelib.errors import HatelibError
from hatelib.files import write_text
from hatelib.notebook.workspace import project_root
from hatelib.progress import notice
from hatelib.runs.published import MODE, MODES
from hatelib.tables.values import listed

_AUDIT_COLUMNS = ("label", "prediction", "text", "group", "control")
_FORMATS = {"": "text", ".txt": "text", ".csv": "csv", ".html": "html", ".htm": "html"}
_FORMATS |= {".json": "json", ".tex": "latex"}


class _Once(argparse.Action):
    """Stores an option's value, and refuses a second, which would replace the first unseen."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: Any, value: Any, option: Any = None
    ) -> None:
        if getattr(namespace, self.dest) != self.default:
            parser.error(f"{option} is given twice. Give it once, with commas between any values.")
        setattr(namespace, self.dest, value)


def _overrides(text: str) -> dict[str, str]:
    try:
        pairs = [word.partition("=") for word in shlex.split(text)]
    except ValueError as error:
        raise HatelibError(
            f"Cannot read the parameters {text!r} ({error}). Close each quote."
        ) from None
    for name, equals, _ in pairs:
        if not equals:
            raise HatelibError(f"Write each parameter as name=value, with no spaces: see {name!r}.")
    return {name: value for name, _, value in pairs}


def _choices(args: argparse.Namespace) -> dict[str, str]:
    from hatelib.running.plan import CHOICES

    return {name: getattr(args, name) for name in CHOICES}


def _run(args: argparse.Namespace) -> None:
    from hatelib.running.runner import run
    from hatelib.runs.cluster import SCHEDULER

    if args.scheduler:
        os.environ[SCHEDULER] = args.scheduler
    inherited = (os.environ.get(MODE) or "spare") if args.for_tables else "ignore"
    run(
        args.notebooks,
        _choices(args),
        _overrides(args.params),
        force=args.force,
        workers=args.jobs,
        published=args.published or inherited,
        for_tables=args.for_tables,
        long=args.long,
    )


def _outputs(text: str, models: list[str]) -> Any:
    """--toxic-output names outputs of every model or, as MODEL=OUTPUT, of one."""
    if "=" not in text:
        return text
    pairs = [each.rpartition("=") for each in listed(text)]
    if unknown := {model for model, _, _ in pairs} - set(models):
        raise HatelibError(f"--toxic-output names {min(unknown)!r}, which is not a --model.")
    return {model: [output for name, _, output in pairs if name == model] for model in models}


def _audit(args: argparse.Namespace) -> None:
    output = Path(args.output) if args.output else None
    if output and output.exists() and args.file and output.samefile(args.file):
        raise HatelibError("--output names the file being audited. Choose another name.")
    suffix = output.suffix.lower() if output else ""
    if not (kind := args.format or _FORMATS.get(suffix)):
        known = ", ".join(filter(None, _FORMATS))
        raise HatelibError(
            f"{suffix} is not a format that can be written. Use {known}, or --format."
        )
    models = [
        name for each in args.model for name in ([each] if Path(each).exists() else listed(each))
    ]
    if (
        output
        and output.exists()
        and any(Path(each).resolve() == output.resolve() for each in models)
    ):
        raise HatelibError("--output names the model being audited. Choose another name.")
    result = audit(
        args.file,
        columns={role: getattr(args, f"{role}_column") for role in (*_AUDIT_COLUMNS, "identity")},
        toxic=args.toxic,
        benign=args.benign,
        groups=args.groups,
        threshold=args.threshold,
        label_threshold=args.label_threshold,
        dialects=args.dialects,
        encoding=args.encoding,
        model=models or None,
        toxic_output=_outputs(args.toxic_output, models),
        intersections=args.intersections,
        everything=args.all,
    )
    # CSV has no place for the summary.
    for note in (*result.summary * (kind == "csv" or bool(output)), *result.notes):
        notice(note)
    report = getattr(result, f"to_{kind}")()
    if output:
        write_text(output, report)
        notice(f"Wrote {output}.")
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):  # The locale may not have a group's letters.
            sys.stdout.reconfigure(encoding="utf-8")
        sys.stdout.write(report)


def _init(args: argparse.Namespace) -> None:
    from hatelib.running.scaffold import lay_out

    lay_out(Path(args.directory))


def _restore(args: argparse.Namespace) -> None:
    from hatelib.running.restore import restore

    restore(project_root())


def _site(args: argparse.Namespace) -> None:
    from hatelib.running.plan import make_plan
    from hatelib.running.site import build_site

    root = project_root()
    if args.data:
        workspaces = [Workspace(args.profile or "standard", args.data, args.variant)]
    else:
        jobs = make_plan(root, [], _choices(args), _overrides(args.params))
        workspaces = list({job.workspace.name: job.workspace for job in jobs}.values())
    for workspace in workspaces:
        output = (root / "build" if workspace.name == "standard" else workspace.folder) / "site"
        build_site(workspace, output)
        notice(f"Open {output / 'index.html'}.")


def _add_audit_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(command=_audit)
    parser.register("action", None, _Once)
    parser.add_argument(
        "file", nargs="?", action="store", help="labels, predictions, and texts or groups"
    )
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        help="a hub name, folder or saved model; with no file, it takes the study's tests",
    )
    parser.add_argument("--toxic-output", default="", help="the model's output that means toxic")
    parser.add_argument("--all", action="store_true", help="run all the tests, and not a sample")
    parser.add_argument(
        "--format", choices=sorted({*_FORMATS.values()}), help="default: by --output"
    )
    parser.add_argument("--output", "-o", help="write to this file, not standard output")
    parser.add_argument("--toxic", default="", help="the toxic labels, comma-separated")
    parser.add_argument("--benign", default="", help="the benign labels, comma-separated")
    parser.add_argument("--groups", default="", help="two groups: the gap is first minus second")
    parser.add_argument("--threshold", type=float, help="flag scores from this up (default 0.5)")
    parser.add_argument("--label-threshold", type=float, help="fractional labels from this up")
    parser.add_argument("--dialects", action="store_true", help="tag texts despite a group column")
    parser.add_argument("--encoding", default="", help="of a text file (default: detected)")
    for role in _AUDIT_COLUMNS:
        parser.add_argument(f"--{role}-column", default="", metavar="NAME")
    parser.add_argument(
        "--identities",
        dest="identity_column",
        default="",
        metavar="NAMES",
        help="columns of overlapping groups",
    )
    parser.add_argument("--intersections", default="", help="of identities, as in female+black")


def _add_choices(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", default="", help="standard (the default), paper or demo")
    parser.add_argument("--corpus", default="", help="davidson, tweeteval or founta")
    parser.add_argument("--corpus-file", default="", help="a table of texts and labels")
    parser.add_argument("--culture-data", default="", help="crehate or popquorn")
    parser.add_argument("--culture-file", default="", help="a table of annotations")
    parser.add_argument("--params", default="", help="overrides, as 'name=value name=value'")
    parser.add_argument("--variant", default="", help="a name for this run's folder under build/")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("hatelib", description="Fairness in hate speech detection.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="run the notebooks that are out of date")
    run.set_defaults(command=_run)
    run.add_argument("notebooks", nargs="*", help="numbers or names (default: all)")
    _add_choices(run)
    run.add_argument("--force", action="store_true", help="run even if up to date")
    run.add_argument("--long", action="store_true", help="train the long runs too")
    run.add_argument("--jobs", type=int, default=0, help="notebooks at once (default: up to 2)")
    run.add_argument("--published", choices=MODES, help="the use of runs/ (default: ignore)")
    run.add_argument("--scheduler", default="", help="the address of a Dask cluster to train on")
    run.add_argument("--for-tables", action="store_true", help=argparse.SUPPRESS)

    _add_audit_options(commands.add_parser("audit", help="measure a classifier's errors by group"))

    init = commands.add_parser("init", help="lay out the notebooks and Makefile in a folder")
    init.set_defaults(command=_init)
    init.add_argument("directory")

    restore = commands.add_parser("restore", help="put the notebooks and results back as they came")
    restore.set_defaults(command=_restore)

    site = commands.add_parser("site", help="turn the executed notebooks and the docs into a book")
    site.set_defaults(command=_site)
    _add_choices(site)
    site.add_argument("--data", default="", help="the data's name, in place of the four above")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    args = _parser().parse_args(arguments)
    try:
        args.command(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (HatelibError, OSError) as error:
        notice(f"hatelib: {error}")
        return 2
    except KeyboardInterrupt:
        notice("hatelib: interrupted. Finished work is kept: run the same command to resume.")
        return 130
    return 0
