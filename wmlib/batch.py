"""Edit many files, so that no input and no finished result is ever lost."""

import errno
import hashlib
import os
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from wmlib import files, images
from wmlib.errors import WmlibError

MASK_SUFFIX = ".mask.png"


@dataclass(frozen=True)
class Outcome:
    """What became of one image."""

    rgb: np.ndarray
    verdict: str
    mask: np.ndarray | None = None  # upright HxW: bool, uint8, or float from 0 to 1


Process = Callable[[np.ndarray, Path], Outcome]


def run(
    paths: Iterable[str | Path],
    out_dir: str | Path,
    process: Process,
    *,
    format: str | None = None,
    overwrite: bool = False,
) -> int:
    """Write a result under `out_dir` for each image in `paths`, and return the number of files that failed."""
    out_dir = Path(out_dir)
    if format:
        images.format_named(format)
    mirrored = _gather(map(Path, paths), out_dir)
    results = _distinct({s: (to.with_suffix(""), _suffix(s, format)) for s, to in mirrored.items()}, out_dir)
    masks = _distinct({s: (to.with_suffix(""), MASK_SUFFIX) for s, to in results.items()}, out_dir, results.values())
    inputs = {_identity(source) for source in results} - {None}
    failed = 0
    with tqdm(results.items(), unit="image", leave=False, disable=True if len(results) == 1 else None) as progress:
        for source, result in progress:
            try:
                _protect(result, inputs)
                if result.is_file() and not overwrite:
                    _say(f"{source}: skipped, {result} exists")
                else:
                    _say(f"{source}: {_edit(source, result, masks[source], process, inputs)} -> {result}")
            except (WmlibError, OSError, MemoryError) as error:
                _say(f"{source}: {_cause(error, result, out_dir).removeprefix(f'{source}: ')}", error=True)
                failed += 1
    return failed


def _edit(source: Path, result: Path, mask_path: Path, process: Process, inputs: set) -> str:
    picture = images.read(source)
    outcome = process(picture.rgb, source)
    edited = picture.edited(outcome.rgb)
    if outcome.mask is not None:  # first, because a rerun takes the result as the sign that all is done
        _protect(mask_path, inputs)
        levels = outcome.mask if outcome.mask.dtype == np.uint8 else (outcome.mask * np.float32(255)).round()
        images.write(images.Picture(levels.astype(np.uint8)[..., None]), mask_path)
    if edited is picture and images.format_named(result.suffix) == picture.format:
        with files.atomic(result) as temporary:
            shutil.copyfile(source, temporary)
    else:
        images.write(edited, result)
    return outcome.verdict


def _gather(paths: Iterable[Path], out_dir: Path) -> dict[Path, Path]:
    """Each input once, with its place under `out_dir`."""
    found: dict[Path, tuple[Path, Path]] = {}
    for path in paths:
        for source in _images_in(path, out_dir) if path.is_dir() else [path]:
            relative = Path(path.name) if source is path else source.relative_to(path)
            found.setdefault(source.parent.resolve() / source.name, (source, out_dir / relative))
        if not path.exists():
            raise WmlibError(f"{path}: no such file or folder")
    return dict(found.values())


def _images_in(folder: Path, out_dir: Path) -> list[Path]:
    if _identity(folder) == _identity(out_dir):
        raise WmlibError(f"{out_dir}: the output folder is the input folder; choose another")
    sources = images.find(folder)
    if out_dir.resolve().is_relative_to(folder.resolve()):
        earlier_results = folder / out_dir.resolve().relative_to(folder.resolve())
        sources = [source for source in sources if not source.is_relative_to(earlier_results)]
    if not sources:
        raise WmlibError(f"{folder}: no images in this folder")
    return sources


def _suffix(source: Path, format: str | None) -> str:
    if format:
        return "." + format.lower().lstrip(".")
    with suppress(WmlibError):  # an unreadable file is reported when its turn comes
        actual = images.format_of(source)
        if images.FORMATS.get(source.suffix[1:].lower()) != actual:
            return images.result_suffix(actual)
    return source.suffix


def _distinct(wanted: dict[Path, tuple[Path, str]], out_dir: Path, taken: Iterable[Path] = ()) -> dict[Path, Path]:
    """Join each stem and suffix. Where names clash, all of them get a label, so that order decides nothing."""
    labels: list[Callable[[Path], str]] = [
        lambda source: source.suffix[1:],
        lambda source: hashlib.sha256(os.fsencode(os.path.relpath(source, out_dir))).hexdigest()[:8],
    ]
    names = {source: Path(f"{stem}{suffix}") for source, (stem, suffix) in wanted.items()}
    for label in labels:
        claims = Counter(str(name).casefold() for name in [*names.values(), *taken])  # some disks ignore case
        for source, (stem, suffix) in wanted.items():
            if claims[str(names[source]).casefold()] > 1:
                names[source] = Path(f"{stem}-{label(source)}{suffix}")
    return names


def _identity(path: Path) -> tuple[int, int] | None:
    """What every name and link of one file has in common."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _protect(target: Path, inputs: set) -> None:
    if _identity(target) in inputs:
        raise WmlibError(f"{target} is an input and is never written to; choose another output folder")


def _cause(error: Exception, result: Path, out_dir: Path) -> str:
    """Why one file failed. Raises instead if all the others would fail in the same way."""
    if not isinstance(error, OSError):
        return "not enough memory" if isinstance(error, MemoryError) else str(error)
    usable = out_dir.is_dir() and os.access(out_dir, os.W_OK)
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS) or not usable:
        raise WmlibError(f"{out_dir}: cannot write to this folder: {error.strerror or error}") from error
    return f"cannot write {result}: {error.strerror or error}"


def _say(line: str, error: bool = False) -> None:
    stream = sys.stderr if error else sys.stdout
    encoding = stream.encoding or "utf-8"  # a file name may hold what the terminal cannot show
    tqdm.write(line.encode(encoding, "backslashreplace").decode(encoding), file=stream)
