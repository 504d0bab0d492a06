"""Write a file whole or not at all."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which becomes `path` if the block succeeds. One writer per path at a time."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    # The same name every time, so a rerun clears what a killed process left. Some writers need the suffix.
    temporary = path.with_name(f".partial-{zlib.crc32(os.fsencode(path.name)):08x}-{path.name[-40:]}")
    temporary.unlink(missing_ok=True)
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())  # else a power cut can leave the new name on an empty file
        temporary.replace(path)
    finally:
        with suppress(OSError):
            temporary.unlink()
