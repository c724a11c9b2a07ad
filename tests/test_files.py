"""Writing a file costs the user nothing that was there."""

import os
import stat

import pytest

from hatelib import audit
from hatelib.cli import main
from hatelib.files import atomic, write_text

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and pipes")


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_link_stays_a_link_and_its_file_keeps_its_mode(tmp_path, mode):
    (file := tmp_path / "file").write_text("old")
    file.chmod(mode)
    (link := tmp_path / "link").symlink_to("file")
    with atomic(link) as scratch:
        scratch.write_text("new")
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o600
    assert link.is_symlink()
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new", mode)


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reading:
        write_text(pipe, "tea")
        assert reading.read() == "tea"
    assert pipe.is_fifo()


@pytest.mark.parametrize(("name", "message"), [(".", "is a folder"), ("file/a", "cannot be writ")])
def test_an_audit_checks_its_output_before_it_reads_anything(tmp_path, capsys, name, message):
    (tmp_path / "file").touch()
    assert main(["audit", "absent.csv", "--format", "csv", "-o", str(tmp_path / name)]) == 2
    assert message in capsys.readouterr().err


def test_an_audit_checks_again_and_writes_both_files_or_neither(tmp_path, monkeypatch):
    def take_the_name(*arguments, **options):
        (tmp_path / "report.txt").mkdir()
        return audit(*arguments, **options)

    monkeypatch.setattr("hatelib.cli.audit.audit", take_the_name)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text("label,prediction,group\n0,0.2,a\n0,0.7,b\n")
    assert main(["audit", "in.csv", "--scores", "scores.csv", "-o", "report.txt"]) == 2
    assert not (tmp_path / "scores.csv").exists()
