"""Download and unpack COCO's photos."""

import tempfile
import zipfile
from pathlib import Path

import pooch
from tqdm import tqdm

from wmlib.errors import WmlibError

# Address and SHA-256, from TensorFlow Datasets' checksum files.
ARCHIVES = {
    "coco": (
        "http://images.cocodataset.org/zips/val2017.zip",
        "4f7e2ccb2866ec5041993c9cf2a952bbed69647b115d0f74da7ce8f4bef82f05",
    ),
    "coco-train": (
        "http://images.cocodataset.org/zips/train2017.zip",
        "69a8bb58ea5f8f99d24875f21416de2e9ded3178e903f1f7603e283b9e06d929",
    ),
}


def download(name: str = "coco", folder: str | Path = "data/downloads") -> Path:
    """Return the folder of "coco" (5,000 photos, 0.8 GB) or "coco-train" (118,287, 19 GB), fetching it if absent."""
    if name not in ARCHIVES:
        raise WmlibError(f"unknown download {name!r}: choose {' or '.join(ARCHIVES)}")
    target = Path(folder).expanduser().absolute() / name
    if target.is_dir():  # it gets this name only when it is whole, so there is nothing to check again
        return target
    url, checksum = ARCHIVES[name]
    try:
        archive = Path(pooch.retrieve(url, f"sha256:{checksum}", Path(url).name, target.parent, progressbar=True))
    except OSError as error:
        raise WmlibError(f"could not download {url}: {error}") from error
    except ValueError as error:
        raise WmlibError(f"{url} arrived with the wrong SHA-256 checksum and was discarded") from error
    try:
        _unpack(archive, target)
    except (OSError, zipfile.BadZipFile) as error:
        if not target.is_dir():  # else another process got there first
            raise WmlibError(f"could not unpack {archive}: {error}") from error
    archive.unlink(missing_ok=True)
    return target


def _unpack(archive: Path, target: Path) -> None:
    """Unpack under a hidden name and rename at the end. (pooch's own Unzip leaves half a folder when interrupted.)"""
    with zipfile.ZipFile(archive) as zipped, tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as temporary:
        partial = Path(temporary, target.name).resolve()
        partial.mkdir()
        for member in tqdm(zipped.namelist(), "Unpacking", unit="file", leave=False, disable=None):
            if not (partial / member).resolve().is_relative_to(partial):
                raise WmlibError(f"{archive} is refused: its entry {member!r} points outside the folder")
            zipped.extract(member, partial)
        partial.rename(target)
