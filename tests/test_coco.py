import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from wmlib import coco, photos
from wmlib.errors import WmlibError

PHOTOS = ["val2017/1.jpg", "val2017/2.jpg"]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", len(self.server.body) + self.server.missing)
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *arguments):
        pass


def zipped(names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in names:
            archive.writestr(name, "pixels")
    return buffer.getvalue()


def offer(server, body):
    server.body, server.status, server.missing = body, 200, 0
    coco.ARCHIVES["coco"] = (f"http://127.0.0.1:{server.server_port}/val2017.zip", hashlib.sha256(body).hexdigest())


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """A loopback server in place of the real addresses."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(coco, "ARCHIVES", {})
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = 0
        offer(server, zipped(PHOTOS))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_downloads_once_with_a_progress_bar(server, tmp_path, monkeypatch, capsys):
    found = photos.find("coco")
    assert found == [tmp_path / "data/downloads/coco" / name for name in PHOTOS]
    assert len(files(tmp_path)) == 2  # the archive is gone
    assert "100%" in capsys.readouterr().err
    monkeypatch.delattr(coco.pooch, "retrieve")  # so nothing is hashed either
    assert photos.find("coco") == found
    assert server.requests == 1


@pytest.mark.parametrize(
    ("fault", "value", "message"),
    [("body", b"other", "wrong SHA-256"), ("missing", 99, "could not download"), ("status", 404, "404")],
)
def test_a_broken_download_is_named_and_never_used(server, tmp_path, fault, value, message):
    setattr(server, fault, value)
    with pytest.raises(WmlibError, match=message) as error:
        coco.download()
    assert "val2017.zip" in str(error.value)
    assert "\n" not in str(error.value)
    assert files(tmp_path) == []
    offer(server, zipped(PHOTOS))
    assert files(coco.download()) == PHOTOS


def test_a_damaged_archive_on_disk_is_fetched_again(tmp_path):
    (tmp_path / "val2017.zip").write_bytes(b"half")
    assert files(coco.download(folder=tmp_path)) == PHOTOS


@pytest.mark.parametrize(
    ("fault", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), WmlibError)]
)
def test_interrupted_unpacking_is_done_again(server, tmp_path, monkeypatch, fault, raised):
    extract = zipfile.ZipFile.extract

    def extract_one(*arguments):
        extract(*arguments)
        assert not (tmp_path / "coco").exists()  # so a kill at this moment is safe too
        raise fault

    with monkeypatch.context() as patch, pytest.raises(raised):
        patch.setattr(zipfile.ZipFile, "extract", extract_one)
        coco.download(folder=tmp_path)
    assert files(tmp_path) == ["val2017.zip"]
    assert files(coco.download(folder=tmp_path)) == PHOTOS
    assert server.requests == 1


@pytest.mark.parametrize("entry", ["../out.jpg", "val2017/../../../out.jpg", "{tmp_path}/out.jpg"])
def test_an_archive_cannot_write_outside_its_folder(server, tmp_path, entry):
    offer(server, zipped([*PHOTOS, entry.format(tmp_path=tmp_path)]))
    with pytest.raises(WmlibError, match="points outside"):
        coco.download()
    assert files(tmp_path) == ["data/downloads/val2017.zip"]


def test_bad_input_is_named(server, tmp_path):
    with pytest.raises(WmlibError, match="unknown download 'cocoa'"):
        coco.download("cocoa")
    (tmp_path / "file").touch()
    with pytest.raises(WmlibError, match="could not download"):
        coco.download(folder=tmp_path / "file")
    offer(server, b"not a zip")
    with pytest.raises(WmlibError, match="could not unpack"):
        coco.download()
