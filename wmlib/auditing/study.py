"""The audit: put an owner's mark on their photos, attack it, and measure against the originals what is left."""

import csv
import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from wmlib import files, metrics
from wmlib.auditing import advice, attacks, page, sources, trials
from wmlib.errors import WmlibError
from wmlib.marks.owner import Mark

SCORED, SCORED_PER_CHANGE, SHOWN = 20, 8, 3  # photos


@dataclass(frozen=True)
class Audit:
    verdict: str
    table: pd.DataFrame  # a row for each change, photo and attack
    page: Path
    failed: int  # files that could not be read


def audit(
    paths: Iterable[str | Path] | str | Path,
    out_dir: str | Path,
    mark: Mark,
    *,
    model: attacks.Model = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Audit:
    """Audit `mark` on clean photos, or folders of them, and write audit.html and audit.csv to `out_dir`."""
    if seed < 0:
        raise WmlibError(f"the seed must be 0 or more, not {seed}")
    inputs = sources.gather([paths] if isinstance(paths, str | Path) else paths)
    page_path, csv_path = Path(out_dir, "audit.html"), Path(out_dir, "audit.csv")
    _check_outputs(page_path, csv_path, [*inputs, *map(Path, filter(None, [mark.logo, mark.font]))], overwrite)
    photos = sources.read(inputs, seed)
    rows, examples = _measure(photos, mark, advice.AS_GIVEN, SCORED, model, seed)
    if not any(row["visibility"] for row in rows):
        raise WmlibError("the mark is invisible on these photos: raise its opacity or size, or change its colour")
    for wording, changed in tqdm(advice.changes(mark).items(), "Trying changes", leave=False, disable=None):
        rows += _measure(photos, changed, wording, SCORED_PER_CHANGE, model, seed)[0]
    table = pd.DataFrame(rows)
    sheet = table.map(_as_text).to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)
    _write({page_path: page.render(table, examples, photos).encode(), csv_path: sheet.encode("utf-8-sig")})
    return Audit(advice.verdict(table), table, page_path, photos.failed)


def _measure(
    photos: sources.Sources, mark: Mark, change: str, count: int, model: attacks.Model, seed: int
) -> tuple[list[dict], list[page.Example]]:
    """Score every attack on the first `count` of the owner's photos."""
    marked = trials.prepare(photos.own + photos.samples, mark, seed)
    methods = attacks.against(marked, mark.tiled, model)
    label = mark.text or Path(mark.logo or "").name
    rows, examples = [], []
    for number, (name, trial) in enumerate(zip(photos.names[:count], marked, strict=False), 1):
        results = {attack: method(trial) for attack, method in methods.items()}
        errors = {attack: metrics.rmse(result, trial.clean) for attack, result in results.items()}
        about = {"mark": sources.printable(label), "change": change, "number": number, "photo": name}
        facts = {"visibility": errors["nothing"], "crop_left": attacks.left_by_cropping(trial.covered)}
        rows += [{**about, "attack": attack, "error": error, **facts} for attack, error in errors.items()]
        if number <= SHOWN:
            examples.append(page.Example(name, trial.clean, results))
    return rows, examples


def _check_outputs(page_path: Path, csv_path: Path, inputs: list[Path], overwrite: bool) -> None:
    """Refuse before the slow part."""
    for path in filter(Path.exists, (page_path, csv_path)):
        if any(source.exists() and path.samefile(source) for source in inputs):
            raise WmlibError(f"{path} is an input and is never written to; choose another output folder")
        if path.is_dir():
            raise WmlibError(f"{path} is a folder; choose another output folder")
        if not overwrite:
            raise WmlibError(f"{path} exists; use --overwrite to replace it")
    nearest = next(folder for folder in page_path.absolute().parents if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise WmlibError(f"{page_path.parent}: cannot write to this folder")


def _write(contents: dict[Path, bytes]) -> None:
    """Neither file is replaced until both are written."""
    try:
        with ExitStack() as stack:
            for path, content in contents.items():
                stack.enter_context(files.atomic(path)).write_bytes(content)
    except OSError as error:
        raise WmlibError(f"{path.parent}: cannot write to this folder: {error.strerror or error}") from error


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula; an apostrophe keeps it text."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
