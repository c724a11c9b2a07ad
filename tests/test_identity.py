"""Any edit that could change a run changes its identity, and nothing else does."""

import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hatelib
from hatelib.runs.identity import Unidentifiable, identify

IMPORTS = """
import contextlib, dataclasses, enum, functools, pathlib, typing
import numpy as np, pandas as pd
"""
# Each has a 1 to turn into a 2, and defines a `value()` that reaches it.
EDITS = {
    "a literal": "def value(): return 1",
    "a global number": "X = 1\ndef value(): return X",
    "a global dict": "X = {'a': [1]}\ndef value(): return X['a'][0]",
    "a global set": "X = {'a', 'b', 1}\ndef value(): return X",
    "a global array": "X = np.zeros(5000); X[2500] = 1\ndef value(): return X.sum()",
    "a global table": "X = pd.DataFrame({'a': ['1']})\ndef value(): return X",
    "a default argument": "def value(x=1): return x",
    "a keyword default": "def value(*, x=1): return x",
    "a partial": "value = functools.partial(max, 0, 1)",
    "a closure": "value = (lambda x: lambda: x)(1)",
    "a comprehension": "X = 1\ndef value(): return [X for _ in 'a']",
    "a helper's helper": "def inner(): return 1\ndef value(): return inner()",
    "recursion": "def value(n=3): return value(n - 3) if n else 1",
    "a cached helper": "@functools.cache\ndef value(): return 1",
    "a library's wrapper": "@contextlib.contextmanager\ndef value(): yield 1",
    "a function's attribute": "def value(): return value.x\nvalue.x = 1",
    "a dict of functions": "X = {'f': lambda: 1}\ndef value(): return X['f']()",
    "a helper class": "class H:\n def get(self): return 1\ndef value(): return H().get()",
    "a base class": "class B: x = 1\nclass H(B): pass\ndef value(): return H.x",
    "a special method": "class H:\n def __call__(self): return 1\nvalue = H()",
    "an instance": "class H: pass\nX = H(); X.x = 1\ndef value(): return X.x",
    "a bound method": "class H:\n def get(self): return 1\nvalue = H().get",
    "a property": "class H:\n @property\n def x(self): return 1\ndef value(): return H().x",
    "a cached property": "class H:\n x = functools.cached_property(lambda _: 1)\nvalue = H",
    "a static method": "class H:\n @staticmethod\n def f(): return 1\nvalue = H",
    "a class method": "class H:\n @classmethod\n def f(cls): return 1\nvalue = H",
    "a field's factory": "@dataclasses.dataclass\nclass value:\n"
    " x: list = dataclasses.field(default_factory=lambda: [1])",
    "a global that a query names": "X = 1\ndef value(): return pd.DataFrame().query('a > @X')",
    "a query kept apart": "X = 1; Q = 'a > @X'\ndef value(): return pd.DataFrame().query(Q)",
    "a named tuple": "class value(typing.NamedTuple): x: int = 1",
    "an enum": "class E(enum.Enum): A = 1\ndef value(): return E.A.value",
}
METHOD = "\n@dataclasses.dataclass(frozen=True)\nclass Mine:\n def train(self): return value()"


def define(source):
    """A method as a notebook would define it."""
    scope = {"__name__": "__main__"}
    exec(IMPORTS + source + METHOD, scope)
    return scope["Mine"]()


@pytest.mark.parametrize("source", EDITS.values(), ids=EDITS)
def test_an_edit_is_noticed_and_running_a_cell_again_is_not(source):
    before = identify(define(source))
    assert identify(define(f"# A comment.\n\n{source}\nUNUSED = 5")) == before
    assert identify(define(source.replace("1", "2"))).own != before.own


@pytest.mark.parametrize(
    "source",
    [
        "import mine\ndef value(): return mine.get()",
        "from mine import get as value",
        "def value():\n import mine\n return mine.get()",
        "def value():\n from mine import get\n return get()",
    ],
)
def test_an_edit_to_the_users_own_module_is_noticed(tmp_path, monkeypatch, source):
    monkeypatch.syspath_prepend(tmp_path)
    found = []
    for number in (1, 1, 22):
        (tmp_path / "mine.py").write_text(f"X = [{number}]\ndef get(): return X[0]")
        importlib.invalidate_caches()
        found.append(identify(define(source)))
        del sys.modules["mine"]
    assert found[0] == found[1] != found[2]


def test_a_module_that_is_edited_must_be_loaded_again(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "yours.py").write_text("X = 1")
    method = define("import yours\ndef value(): return yours.X")
    before = identify(method)
    (tmp_path / "yours.py").write_text("X = 22")
    with pytest.raises(hatelib.HatelibError, match=r"yours\.py was edited.*Restart"):
        identify(method)
    importlib.reload(sys.modules["yours"])
    assert identify(method) != before


@pytest.mark.parametrize("name", ["'{}'", "pathlib.Path('{}')", "'words'", "'~/words'"])
def test_an_edit_to_a_file_that_the_code_names_is_noticed(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    path = tmp_path / "words"
    method = define(f"X = {name.format(path)}\ndef value(): return open(X).read()")
    path.write_text("a")
    before = identify(method)
    path.write_text("b")
    assert identify(method) != before


def test_a_cached_helper_forgets_what_it_computed_before_an_edit():
    method = define("X = 1\n@functools.cache\ndef value(): return X")
    method.train()
    method.train.__globals__["X"] = 2
    identify(method)
    assert method.train() == 2


@pytest.mark.parametrize(
    "source",
    [
        "X = (n for n in 'ab')\ndef value(): return next(X)",
        "def value(): return globals()['X']",
        "import os\ndef value(): return os.environ['X']",
        "X = []; X.append(X)\ndef value(): return X",
    ],
)
def test_what_cannot_be_followed_has_no_identity(source):
    with pytest.raises(Unidentifiable):
        identify(define(source))


def test_a_part_of_hatelib_that_a_notebook_replaces_is_noticed(monkeypatch):
    from hatelib.culture import CultureMF, classifier

    found = [identify(CultureMF())]
    monkeypatch.setitem(classifier.DECAY, "q", 1)
    found.append(identify(CultureMF()))
    for answer in (1, 2):
        monkeypatch.setattr(
            classifier.PerceptionClassifier, "initial", lambda *_, answer=answer: answer
        )
        found.append(identify(CultureMF()))
    assert len({each.hatelib for each in found}) == 4
    monkeypatch.undo()
    assert identify(CultureMF()) == found[0]


@pytest.mark.slow
def test_hatelibs_own_files_count_but_not_their_comments_or_the_process(tmp_path):
    copy = shutil.copytree(Path(hatelib.__file__).parent, tmp_path / "hatelib")
    file = copy / "encoder" / "trunk.py"  # Which only a function imports.
    source = file.read_text()

    def identity(seed, then=""):
        code = (
            "from hatelib.encoder.embedding import embed\n"
            f"from hatelib.runs.identity import identify\n{then}\n"
            "found = identify(embed, {'a', 'b', 'c'}, lambda x: x in {'d', 'e', 'f'})\n"
            "print('Identity', hash(tuple(map(ord, str(sorted(found.hatelib))))), found.own)"
        )
        options = {"env": {**os.environ, "PYTHONHASHSEED": seed}, "capture_output": True}
        done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, text=True, **options)
        return done.stdout or done.stderr

    before = identity("1")
    assert before.startswith("Identity")
    file.write_text(source.replace('"""The frozen', '# New.\n"""A frozen'))
    assert identity("2") == before
    file.write_text(source.replace("text + 1", "text + 2"))
    assert identity("1").split()[1] != before.split()[1]
    assert "Restart the kernel" in identity("1", f"open({str(file)!r}, 'a').write('X = 1')")
