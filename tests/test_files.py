import signal
import subprocess
import sys

import pytest

from wmlib import files


def test_the_file_appears_only_when_complete(tmp_path):
    path = tmp_path / "new" / "folder" / "model.weights.h5"
    with files.atomic(path) as temporary:
        temporary.write_text("whole")
        assert temporary.name.startswith(".") and temporary.name.endswith(".weights.h5")
        assert not path.exists()
    assert path.read_text() == "whole"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_failure_keeps_the_old_file(tmp_path, error):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(error), files.atomic(path) as temporary:
        temporary.write_text("half")
        raise error
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_long_name_gets_normal_permissions(tmp_path):
    path, plain = tmp_path / ("a" * 251 + ".txt"), tmp_path / "plain"
    plain.touch()
    with files.atomic(path) as temporary:
        temporary.touch()
    assert path.stat().st_mode == plain.stat().st_mode


def test_leftovers_of_killed_writers_do_not_pile_up(tmp_path):
    path = tmp_path / "a.png"
    script = (
        "import os, signal, sys; from wmlib import files\n"
        "with files.atomic(sys.argv[1]) as t: t.write_text('half'); os.kill(os.getpid(), signal.SIGKILL)"
    )
    for _ in range(2):
        assert subprocess.run([sys.executable, "-c", script, path]).returncode == -signal.SIGKILL
    (leftover,) = tmp_path.iterdir()
    assert leftover.name.startswith(".")
    with files.atomic(path) as temporary:
        temporary.write_text("whole")
    assert list(tmp_path.iterdir()) == [path]
