import io
from datetime import UTC, datetime

import numpy as np
import pytest
from PIL import ExifTags, Image

from wmlib import WmlibError, api, widgets
from wmlib.removal.scales import Removal


def file_of(format, **options):
    file = io.BytesIO()
    Image.new("RGB", (40, 20), "gray").save(file, format, **options)
    return file.getvalue()


def upload(studio, name, content):
    details = {"type": "", "size": len(content), "last_modified": datetime.fromtimestamp(0, UTC)}
    studio.upload.value = ({"name": name, "content": memoryview(content), **details},)


@pytest.fixture
def studio(tmp_path, monkeypatch):
    def blacken(photo, hint, model):
        """Finds a mark in the first row, or wherever it is told to."""
        found = np.indices(photo.shape[:2])[0] == 0 if hint is None else hint
        return Removal(photo * ~found[..., None], found * np.uint8(255))

    monkeypatch.setattr(api, "removal", blacken)
    (tmp_path / "first.png").write_bytes(file_of("png"))
    return widgets.Studio(tmp_path / "first.png")


def test_explore_redraws_and_shows_text_and_errors_as_text():
    def draw(text="a", level=0.5):
        if not text:
            raise WmlibError("<blank>")
        return {text: np.full((4, 4), level)}

    controls, view = widgets.explore(draw, text="a", level=(0.0, 1.0, 0.1)).children
    text, level = controls.children
    before, level.value = view.value, 1
    assert view.value != before
    text.value = '"<i>'
    assert "<i>" not in view.value and "&quot;&lt;i&gt;" in view.value
    text.value = ""
    assert view.value == "<b>&lt;blank&gt;</b>"


@pytest.mark.parametrize(("mode", "changed"), [("automatic", 40), ("automatic and box", 240), ("box only", 200)])
def test_the_box_adds_to_the_search_or_replaces_it(studio, mode, changed):
    studio.mode.value = mode
    assert (studio.pictures()["after"][..., 0] == 0).sum() == changed


def test_a_download_keeps_format_and_metadata(studio):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Copyright: "mine", ExifTags.Base.Orientation: 6})
    upload(studio, '"<i>.jpeg', file_of("jpeg", exif=exif))
    assert "<i>" not in studio.view.value
    name, content = studio.download(studio.pictures()["after"])
    result = Image.open(io.BytesIO(content))
    assert (name, result.format, result.size) == ('"<i>-restored.jpg', "JPEG", (40, 20))
    assert dict(exif).items() <= dict(result.getexif()).items()


def test_a_bad_upload_is_named_and_the_last_photo_stays(studio):
    upload(studio, "notes.png", b"not a picture")
    assert "not a JPEG" in studio.view.value
    studio.redraw()
    assert "first-restored.png" in studio.view.value


def test_an_hdr_upload_is_offered_as_png(studio):
    upload(studio, "sky.avif", file_of("avif").replace(b"nclx\0\1\0\r", b"nclx\0\t\0\x10"))
    name, data = studio.download(np.zeros((20, 40, 3), np.uint8))
    assert name == "sky-restored.png" and b"cICP\t\x10" in data
