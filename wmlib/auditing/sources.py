"""Which photos an audit uses."""

import sys
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from wmlib import images, photos
from wmlib.errors import WmlibError

MOST, FEWEST = 100, 50  # photos for the collection attack
READ_AT = 750  # pixels on the longer side; a 24-megapixel JPEG then decodes at a quarter of its width


class Sources(NamedTuple):
    names: list[str]
    own: list[np.ndarray]
    samples: list[np.ndarray]  # make up the collection where the owner's are too few
    found: int
    failed: int


def gather(paths: Iterable[str | Path]) -> dict[Path, str]:
    """Each input once, with a name that does not give away the owner's folders."""
    found: dict[Path, tuple[Path, str]] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise WmlibError(f"{path}: no such file or folder")
        for source in photos.find(path) if path.is_dir() else [path]:
            name = path.name if source is path else source.relative_to(path).as_posix()
            found.setdefault(source.resolve(), (source, printable(name)))
    return dict(found.values())


def read(inputs: dict[Path, str], seed: int) -> Sources:
    """Read a seeded choice of the inputs. An unreadable file is named, and another is drawn in its place."""
    paths, own, failed = list(inputs), dict[Path, np.ndarray](), 0
    for index in np.random.default_rng(seed).permutation(len(paths)):
        try:
            own[paths[index]] = images.read_rgb(paths[index], READ_AT)
        except WmlibError as error:
            print(printable(f"Skipped {error}"), file=sys.stderr)
            failed += 1
        if len(own) == MOST:
            break
    if not own:
        raise WmlibError("there is no readable photo to audit")
    return Sources([inputs[path] for path in own], list(own.values()), _samples(own), len(paths), failed)


def _samples(own: dict[Path, np.ndarray]) -> list[np.ndarray]:
    """Sample photos cut to the owner's shapes, so that they show the same parts of a tiled mark."""
    used = {path.resolve() for path in own}
    spare = islice((path for path in photos.find() if path.resolve() not in used), max(0, FEWEST - len(own)))
    sizes = cycle(dict.fromkeys((photo.shape[1], photo.shape[0]) for photo in own.values()))
    return [np.asarray(ImageOps.fit(Image.fromarray(images.read_rgb(path)), next(sizes))) for path in spare]


def printable(name: str) -> str:
    return name.encode("utf-8", "backslashreplace").decode()  # a file name need not be valid Unicode
