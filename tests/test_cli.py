import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from wmlib import batch, images, metrics, settings
from wmlib.cli import main

BRIDGE = settings.SAMPLES / "bridge.jpg"


def wmlib(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


@pytest.fixture
def marked(tmp_path):
    assert wmlib("mark", BRIDGE, "-o", tmp_path / "in", "--text", "Sample", "--color", "yellow").exit_code == 0
    return tmp_path / "in" / "bridge.jpg"


def test_remove_restores_a_photo_keeps_its_credit_and_prints_one_line(marked, tmp_path):
    run = python(f"from wmlib.cli import main; main({['remove', str(marked), '-o', str(tmp_path), '--save-mask']})")
    assert (run.returncode, run.stderr, run.stdout.count("\n")) == (0, "", 1) and "mark found" in run.stdout
    clean, before, after = (images.read_rgb(path) for path in (BRIDGE, marked, tmp_path / "bridge.jpg"))
    assert metrics.psnr(after, clean) > metrics.psnr(before, clean) + 3
    with Image.open(tmp_path / "bridge.jpg") as result, Image.open(BRIDGE) as original:
        assert result.getexif()[0x013B] == original.getexif()[0x013B]
    assert images.read_rgb(tmp_path / "bridge.mask.png").shape == clean.shape


def test_a_clean_photo_is_copied_and_a_bad_file_does_not_stop_the_batch(tmp_path):
    (tmp_path / "a.jpg").write_text("<html>")
    result = wmlib("remove", tmp_path / "a.jpg", BRIDGE, "-o", tmp_path / "out")
    assert result.exit_code == 1 and "a.jpg" in result.stderr and "no mark found" in result.stdout
    assert (tmp_path / "out" / "bridge.jpg").read_bytes() == BRIDGE.read_bytes()


def test_a_mask_file_limits_the_change(marked, tmp_path):
    mask = Image.new("L", (700, 512))
    mask.paste(255, (0, 0, 350, 512))
    mask.save(tmp_path / "mask.png")
    assert wmlib("remove", marked, "-o", tmp_path, "--mask", tmp_path / "mask.png", "--format", "png").exit_code == 0
    changed = (images.read_rgb(tmp_path / "bridge.png") != images.read_rgb(marked)).any(-1)
    assert np.nonzero(changed)[1].max() < 350


def test_an_input_is_never_overwritten(marked):
    before = marked.read_bytes()
    assert wmlib("mark", marked, "-o", marked.parent, "--text", "Again", "--overwrite").exit_code == 1
    assert marked.read_bytes() == before


def test_help_and_mark_do_not_load_tensorflow(tmp_path):
    for arguments, absent in (
        (["--help"], "numpy"),
        (["mark", str(BRIDGE), "-o", str(tmp_path), "--text", "x"], "keras"),
    ):
        code = f"import sys, atexit; atexit.register(lambda: print({absent!r} in sys.modules))\n"
        run = python(f"{code}from wmlib.cli import main; main({arguments})")
        assert (run.returncode, run.stdout.split()[-1]) == (0, "False")


def test_train_on_a_logo_gives_a_model_for_remove_and_resumes(marked, tmp_path):
    Image.new("RGB", (30, 20), "red").save(tmp_path / "logo.png")
    settings = {"optimizer": "adam", "crop": 32, "batch": 2, "validation_pairs": 1, "options": '{"width": 0.125}'}
    command = ["train", "-o", tmp_path / "run", "--logo", tmp_path / "logo.png", "--steps", 2, "--start", "scratch"]
    command += [word for name, value in settings.items() for word in ("-p", name, value)]
    assert "doing nothing" in wmlib(*command).stdout
    history = (tmp_path / "run" / "history.csv").read_text()
    assert wmlib(*command).exit_code == 0
    assert (tmp_path / "run" / "history.csv").read_text() == history
    assert wmlib("remove", marked, "-o", tmp_path / "out", "--model", tmp_path / "run").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["remove", "absent.jpg"], "absent.jpg"),
        (["remove", BRIDGE, "--model", "nonesuch"], "nonesuch"),
        (["remove", BRIDGE, "--format", "pdf"], "pdf"),
        (["mark", BRIDGE], "text or a logo"),
        (["train", "--photos", "absent"], "absent"),
        (["train", "--minutes", "0"], "minutes"),
        (["train", "--logo", __file__], "test_cli.py"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(arguments, cause, tmp_path):
    result = wmlib(*arguments, "-o", tmp_path / "out")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1) and cause in result.stderr
    assert not (tmp_path / "out").exists()


def test_ctrl_c_gets_one_line(tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(batch, "_edit", interrupt)
    result = wmlib("mark", BRIDGE, "-o", tmp_path, "--text", "x")
    assert (result.exit_code, result.stderr.strip()) == (130, "Interrupted. Run the same command again to finish.")


def test_audit_prints_its_verdict_and_writes_the_report(tmp_path, monkeypatch):
    monkeypatch.setattr("wmlib.auditing.advice.changes", lambda mark: {"Tile it": replace(mark, tiled=True)})
    result = wmlib("audit", BRIDGE, "-o", tmp_path, "--text", "Sample", "--size", 0.2)
    assert result.exit_code == 0 and str(tmp_path / "audit.html") in result.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["audit.csv", "audit.html"]
