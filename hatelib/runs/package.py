"""Digests of hatelib's own source files, which ignore layout, comments and docstrings."""

import ast
import functools
import hashlib
from collections.abc import Iterable
from pathlib import Path

from hatelib.errors import HatelibError

FOLDER = Path(__file__).parents[1]
# These find, store and report on results, or hold settings that enter a key by value.
_PLUMBING = (
    "errors", "files", "profiles", "progress", "runs", "encoder.allocator", "encoder.device",
    "encoder.hub",
)  # fmt: skip
_PATHS = {
    ".".join(path.relative_to(FOLDER.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in FOLDER.rglob("*.py")
    if not path.is_relative_to(FOLDER / "template")
}
# Python goes on running the code that it imported, whatever then happens to the files.
_AS_IMPORTED = {name: path.read_bytes() for name, path in _PATHS.items()}


def is_ours(module: str) -> bool:
    """Whether a module is one of hatelib's."""
    return module in _PATHS


def moves_results(module: str) -> bool:
    """Whether editing one of hatelib's modules could change what it computes."""
    return not f"{module}.".startswith(tuple(f"hatelib.{name}." for name in _PLUMBING))


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _outline(node: object) -> object:
    """A syntax tree as lists. Unlike `ast.dump`, it is the same under every version of Python."""
    if isinstance(node, list):
        return [_outline(each) for each in node if not _is_docstring(each)]
    if isinstance(node, ast.AST):
        fields = [(name, each) for name, each in ast.iter_fields(node) if each not in (None, [])]
        return [type(node).__name__, *((name, _outline(each)) for name, each in fields)]
    return node


@functools.cache
def _parse(source: bytes) -> tuple[str, frozenset[str]]:
    """A file's digest, and the modules of ours that it imports, inside its functions too."""
    tree = ast.parse(source)
    imports = {
        whole if is_ours(whole := f"{node.module}.{name.name}") else str(node.module)
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom)
        for name in node.names
    }
    digest = hashlib.sha256(ascii(_outline(tree)).encode()).hexdigest()
    return digest, frozenset(filter(is_ours, imports))


def edited(path: Path) -> HatelibError:
    """The error for a module that is no longer the code that is running."""
    return HatelibError(
        f"{path} was edited after Python imported it, so the edit would not take effect. Restart "
        "the kernel, or run the command again."
    )


def source_digests(modules: Iterable[str]) -> dict[str, str]:
    """The digest of each of these modules that moves results, and of all that they import."""
    digests, waiting = {}, list(modules)
    while waiting:
        if (name := waiting.pop()) in digests or not moves_results(name):
            continue
        digests[name], imports = _parse(_AS_IMPORTED[name])
        waiting.extend(imports)
        if _PATHS[name].read_bytes() != _AS_IMPORTED[name]:
            raise edited(_PATHS[name])
    return digests
