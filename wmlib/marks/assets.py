"""The fonts and logos that random marks are made of, and the screenshots that they also go on."""

import sys
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from wmlib import images
from wmlib.errors import WmlibError
from wmlib.marks import fonts

Folders = Iterable[Path | str]
HELD_OUT_ONE_IN = 11


def pick[T](rng: np.random.Generator, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


@dataclass(frozen=True)
class Assets:
    fonts: tuple[Path, ...]
    logos: tuple[Path, ...] = ()  # without any, emblems are drawn instead
    screens: tuple[Path, ...] = ()  # without any, all screenshots are drawn
    own_logo: Path | None = None
    own_text: str | None = None

    @classmethod
    def gather(cls, font_folders: Folders = (), logo_folders: Folders = (), screen_folders: Folders = ()) -> Assets:
        """The installed fonts, and the files in the given folders."""
        return cls(
            fonts.installed() + tuple(filter(_readable, _files(font_folders, fonts.find, "fonts"))),
            _files(logo_folders, images.find, "logos"),
            _files(screen_folders, images.find, "screenshots"),
        )

    def split(self) -> tuple[Assets, Assets]:
        """Return the training part and the validation part. No font family, logo or screenshot is in both."""
        training, validation = (
            replace(
                self,
                fonts=tuple(f for f in self.fonts if _held_out(fonts.family(f).split()[0].encode()) == side),
                logos=tuple(logo for logo in self.logos if _held_out(logo.read_bytes()) == side),
                screens=tuple(screen for screen in self.screens if _held_out(screen.read_bytes()) == side),
            )
            for side in (False, True)
        )
        return training, validation


def unless_broken[T](read: Callable[[], T]) -> T | None:
    """One bad file among thousands is named, and does not stop a training."""
    try:
        return read()
    except WmlibError as error:
        tqdm.write(f"Skipped: {error}", file=sys.stderr)
        return None


def _readable(font: Path) -> bool:
    return bool(unless_broken(lambda: fonts.family(font)))


def _held_out(key: bytes) -> bool:
    return zlib.crc32(key) % HELD_OUT_ONE_IN == 0


def _files(folders: Folders, find: Callable[[Path], list[Path]], what: str) -> tuple[Path, ...]:
    files: list[Path] = []
    for folder in folders:
        if not (found := find(Path(folder))):
            raise WmlibError(f"{folder}: no {what} in this folder")
        files += found
    return tuple(files)
