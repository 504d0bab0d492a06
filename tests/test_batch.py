import errno
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from wmlib import batch
from wmlib.errors import WmlibError


@pytest.fixture(autouse=True)
def in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*names, format=None):
    for number, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8 + number, 6), "teal").save(name, format)


def listing(folder="out"):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def invert(rgb, source):
    return batch.Outcome(255 - rgb, "inverted")


def keep(rgb, source):
    return batch.Outcome(rgb, "kept")


def with_mask(rgb, source):
    return batch.Outcome(255 - rgb, "inverted", np.ones(rgb.shape[:2], bool))


def test_folders_are_mirrored_and_each_file_gets_a_line(capsys):
    make("in/A.JPG", "in/sub/été 1.png", "single.tif")
    make("in/misnamed.jpg", format="WEBP")
    assert batch.run(["in", "single.tif", "in/../single.tif"], "out", invert) == 0
    assert listing() == ["A.JPG", "misnamed.webp", "single.tif", "sub/été 1.png"]
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 4 and lines[0] == "in/A.JPG: inverted -> out/A.JPG"


def test_an_unchanged_image_is_copied_unless_its_format_changes():
    make("in/a.jpg")
    batch.run(["in"], "out", keep)
    batch.run(["in"], "out", keep, format="PNG")
    assert Path("out/a.jpg").read_bytes() == Path("in/a.jpg").read_bytes()
    assert Image.open("out/a.png").format == "PNG"


def test_existing_results_are_skipped_unless_overwritten(capsys):
    make("in/a.png")
    batch.run(["in"], "out", keep)
    assert batch.run(["in"], "out", invert) == 0
    assert "skipped" in capsys.readouterr().out and Image.open("out/a.png").getpixel((0, 0)) == (0, 128, 128)
    batch.run(["in"], "out", invert, overwrite=True)
    assert Image.open("out/a.png").getpixel((0, 0)) == (255, 127, 127)


@pytest.mark.parametrize("format", [None, "png"])
def test_clashing_names_all_get_a_result_and_a_mask_in_any_order(format):
    make("x/a.jpg", "x/a.png", "x/A.PNG", "y/a.png", "x/b.png", "x/b.mask.png", "x/c.jpg", "x/c.png")
    assert batch.run(["x", "y"], "out", with_mask, format=format) == 0
    sizes = {name: Image.open(Path("out", name)).size for name in listing()}
    assert len({name.lower() for name in sizes}) == 16 and len(set(sizes.values())) == 8
    batch.run(["y", Path("x").absolute()], "out", with_mask, format=format, overwrite=True)
    assert {name: Image.open(Path("out", name)).size for name in listing()} == sizes


def test_the_mask_is_saved_beside_the_result():
    make("a.jpg")
    batch.run(["a.jpg"], "out", with_mask)
    assert listing() == ["a.jpg", "a.mask.png"] and np.asarray(Image.open("out/a.mask.png")).min() == 255


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_never_written_to(link, capsys):
    make("out/a.png")
    before = Path("out/a.png").read_bytes()
    link(Path("out/a.png").absolute(), "a.png")
    assert batch.run(["a.png"], "out", invert, overwrite=True) == 1
    assert batch.run(["out/a.png"], "out", invert, overwrite=True) == 1
    assert Path("out/a.png").read_bytes() == before
    assert capsys.readouterr().err.count("is an input") == 2


def test_an_output_folder_inside_the_input_is_not_read():
    make("in/a.png")
    for _ in range(2):
        batch.run(["in"], "in/out", invert)
    assert listing("in") == ["a.png", "out/a.png"]


@pytest.mark.parametrize(
    ("path", "out", "format", "cause"),
    [
        ("in", "in", None, "is the input folder"),
        ("in", "link", None, "is the input folder"),
        ("absent", "out", None, "absent: no such file"),
        ("empty", "out", None, "empty: no images"),
        ("in", "out", "xyz", "cannot write the format"),
        ("in/a.png", "in/a.png", None, "cannot write to this folder"),
    ],
)
def test_a_hopeless_request_is_refused(path, out, format, cause):
    make("in/a.png")
    Path("empty").mkdir()
    Path("link").symlink_to("in")
    with pytest.raises(WmlibError, match=cause):
        batch.run([path], out, invert, format=format)
    assert listing(".") == ["in/a.png"]


def test_the_batch_goes_on_after_a_bad_file(capsys):
    make("in/b.png", "in/c.png")
    Path("in/a.jpg").touch()

    def picky(rgb, source):
        if source.name == "b.png":
            raise WmlibError("too small")
        return invert(rgb, source)

    assert batch.run(["in"], "out", picky) == 2
    assert listing() == ["c.png"]
    assert capsys.readouterr().err.splitlines() == ["in/a.jpg: the file is empty", "in/b.png: too small"]


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS, None], ids=["full disk", "read-only disk", "Ctrl-C"])
def test_an_interrupted_batch_leaves_only_whole_files_and_a_rerun_finishes(monkeypatch, capsys, code):
    make("in/a.png", "in/b.png", "in/c.png")
    write_bytes = Path.write_bytes

    def fail_halfway_through_b(path, data):
        if not path.name.endswith("b.png"):
            return write_bytes(path, data)
        write_bytes(path, data[:20])
        raise OSError(code, os.strerror(code)) if code else KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(WmlibError if code else KeyboardInterrupt):
        patch.setattr(Path, "write_bytes", fail_halfway_through_b)
        batch.run(["in"], "out", invert)
    assert listing() == ["a.png"]
    assert batch.run(["in"], "out", invert) == 0
    assert listing() == ["a.png", "b.png", "c.png"] and capsys.readouterr().out.count("skipped") == 1


def test_a_read_only_folder_gets_one_line():
    make("in/a.png", "in/b.png")
    Path("out").mkdir(mode=0o555)
    if os.access("out", os.W_OK):
        pytest.skip("this user can write to a read-only folder")
    with pytest.raises(WmlibError, match="out: cannot write to this folder: Permission denied"):
        batch.run(["in"], "out", invert)
