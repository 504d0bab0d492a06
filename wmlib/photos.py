"""Where the photos come from, and which of them train, validate and test."""

import hashlib
import sqlite3
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pooch
from tqdm import tqdm

from wmlib import coco, images, settings
from wmlib.errors import WmlibError

ALIKE = 0.15  # photos nearer to each other than this are copies; unrelated ones lie about 1.4 apart


class Split(NamedTuple):
    train: list[Path]
    validation: list[Path]
    test: list[Path]


def find(source: str | Path = "samples") -> list[Path]:
    """List the photos of "samples", "coco", "coco-train" or any folder. COCO is downloaded on first use."""
    if source == "samples":
        folder = settings.SAMPLES
    elif isinstance(source, str) and source in coco.ARCHIVES:
        folder = coco.download(source)
    else:
        folder = Path(source).expanduser()
    if not folder.is_dir():
        raise WmlibError(f"{folder} is not a folder: give a folder of photos, samples, coco or coco-train")
    if not (paths := images.find(folder)):
        raise WmlibError(f"{folder} holds no photos")
    return paths


def split(paths: Iterable[Path], count: int | None = None, seed: int = 0) -> Split:
    """Draw `count` photos (all by default) and split them about 80/10/10 by what they show, never by name."""
    if count is not None and count < 1:
        raise WmlibError(f"the number of photos must be at least 1, not {count}")
    paths = list(dict.fromkeys(map(Path, paths)))
    total = min(count or len(paths), len(paths))
    with closing(_open_cache()) as cache:
        lottery = islice(_draw(paths, seed, cache), total)
        drawn = list(tqdm(lottery, "Reading photos", total, unit="photo", delay=2, leave=False, disable=None))
    result = Split([], [], [])
    if drawn:
        chosen, sizes, fingerprints = zip(*drawn, strict=True)
        for path, side in zip(chosen, choose_sides(np.stack(fingerprints), np.array(sizes), seed), strict=True):
            result[side].append(path)
    return result


def fingerprint(photo: np.ndarray) -> np.ndarray:
    """67 numbers that barely move when a photo is resized or saved again: 8×8 light and shade, and the mean colour."""
    thumbnail = cv2.resize(photo.astype(np.float32) / 255, (8, 8), interpolation=cv2.INTER_AREA)
    grey = thumbnail @ np.array([0.299, 0.587, 0.114])
    pattern = (grey - grey.mean()).ravel()
    pattern /= np.linalg.norm(pattern) + 0.05  # the constant keeps a flat photo's noise from being magnified
    return np.concatenate([pattern, thumbnail.mean(axis=(0, 1))]).astype(np.float32)


def choose_sides(fingerprints: np.ndarray, sizes: np.ndarray, seed: int) -> np.ndarray:
    """0 (train), 1 (validation) or 2 (test) for each photo.

    A seeded direction places each photo on a line that is striped 80/10/10, again and again. A photo's place depends
    on no other photo, and its copies land beside it: a hash would scatter them.
    """
    random = np.random.RandomState(seed % 2**32)  # NumPy promises never to change this generator's numbers
    places = fingerprints @ random.normal(size=fingerprints.shape[1]) + random.uniform()
    sides = np.digitize(places % 1, [0.8, 0.9])
    # Copies on the edge of a stripe could still fall apart, so all follow the largest file, the likely original.
    order = np.lexsort((places, -sizes))
    for photo, original in enumerate(_first_alike(fingerprints[order], places[order])):
        sides[order[photo]] = sides[order[original]]
    return sides


def _first_alike(fingerprints: np.ndarray, places: np.ndarray) -> np.ndarray:
    """For each photo, the index of the first that looks the same. Only neighbours on the line need comparing."""
    points = np.column_stack([fingerprints, places.astype(np.float32)])
    halves = (np.square(points).sum(axis=1) - ALIKE**2 / 2) / 2  # |a - b| < ALIKE when a·b > halves[a] + halves[b]
    first = np.arange(len(points))
    for block in np.array_split(np.argsort(places), len(points) // 256 + 1):
        near = np.flatnonzero((places > places[block[0]] - ALIKE) & (places < places[block[-1]] + ALIKE))
        first[block] = near[(points[block] @ points[near].T > halves[block, None] + halves[near]).argmax(axis=1)]
    return first


def _draw(paths: list[Path], seed: int, cache: sqlite3.Connection) -> Iterator[tuple[Path, int, np.ndarray]]:
    """Yield path, size and fingerprint in seeded order. A file's size is its ticket, so only winners are opened."""

    def shuffled(ticket: bytes) -> bytes:
        return hashlib.sha256(b"%d:%b" % (seed, ticket)).digest()

    by_size = defaultdict(list)
    for path in paths:
        try:
            stat = path.stat()
        except OSError as error:
            tqdm.write(f"Skipped {path}: {error.strerror}", file=sys.stderr)
        else:  # the key survives links and a moved folder, and changes with any edit
            by_size[stat.st_size].append((path, f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"))
    for size in sorted(by_size, key=lambda size: shuffled(b"%d" % size)):
        tied = []
        for path, key in by_size.pop(size):
            try:
                tied.append((path, size, _cached_fingerprint(path, key, cache)))
            except WmlibError as error:
                tqdm.write(f"Skipped: {error}", file=sys.stderr)
        yield from sorted(tied, key=lambda photo: shuffled(photo[2].tobytes()))


def _cached_fingerprint(path: Path, key: str, cache: sqlite3.Connection) -> np.ndarray:
    with suppress(sqlite3.Error):  # a damaged, locked or full cache costs only time
        if row := cache.execute("SELECT value FROM fingerprints WHERE key = ?", [key]).fetchone():
            return np.frombuffer(row[0], np.float32)
    value = fingerprint(images.read_rgb(path, max_side=1024))
    with suppress(sqlite3.Error):
        cache.execute("REPLACE INTO fingerprints VALUES (?, ?)", [key, value.tobytes()])
    return value


def _open_cache() -> sqlite3.Connection:
    try:
        folder = pooch.os_cache("wmlib")
        folder.mkdir(parents=True, exist_ok=True)
        cache = sqlite3.connect(folder / "fingerprints-1.sqlite", timeout=1, isolation_level=None)
    except OSError, sqlite3.Error:
        return sqlite3.connect(":memory:")
    with suppress(sqlite3.Error):
        cache.executescript(
            "PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS fingerprints (key PRIMARY KEY, value)"
        )
    return cache
