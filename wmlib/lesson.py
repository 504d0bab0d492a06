"""What every lesson sets up: its photos, and the folders for its trainings, figures and tables."""

from __future__ import annotations

import hashlib
import inspect
import json
import math
import os
import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from IPython.display import Image, Markdown, display
from matplotlib.figure import Figure

from wmlib import coco, files, photos, plots, records, settings
from wmlib.errors import WmlibError
from wmlib.marks.assets import Assets
from wmlib.pairs import REPORT_SIDE, Pair, Pairs
from wmlib.recipe import Recipe

if TYPE_CHECKING:
    from wmlib.training.train import Trained

PRETRAINED = "autoencoder.safetensors"  # what lesson 03 leaves in the run folder
LONG_RUN = 5000  # steps; a longer training shows a progress bar


def source(function: Callable[..., Any]) -> Markdown:
    """A library function's code, to read in a notebook."""
    return Markdown(f"```python\n{textwrap.dedent(inspect.getsource(function))}```")


def example(marks: str = "report", side: int = REPORT_SIDE, number: int = 0) -> Pair:
    """A pair to look at. Its photo is in the public domain, and no lesson trains on it or on these fonts."""
    return Pairs([settings.SAMPLES / "bridge.jpg"], side, marks, assets=Assets.gather().split()[1])[number]


class Lesson:
    validation_pairs: int | None = None  # None is up to 8: in a short training, more would cost as much as its steps

    def __init__(self, run_folder: str = "", photos: str = "samples", count: int | None = None) -> None:
        # papermill runs in the caller's folder; JupyterLab and nbval in the notebook's.
        self.course = Path.cwd().parent if Path.cwd().name == "notebooks" else Path.cwd()
        self.folder = Path(run_folder or os.environ.get("WMLIB_RUN") or self.course / "runs/quick").expanduser()
        self.figures = Path(os.environ.get("WMLIB_FIGURES") or self.course / "figures")
        if photos in coco.ARCHIVES:
            photos = str(coco.download(photos, self.course / "data/downloads"))
        self.on_samples, self.count = photos == "samples", count
        self.photos = photos if self.on_samples else str(Path(photos).expanduser().resolve())

    @cached_property
    def split(self) -> photos.Split:
        return photos.split(photos.find(self.photos), self.count)

    def test_pairs(self, count: int, side: int = REPORT_SIDE, marks: str = "report") -> list[Pair]:
        """Pairs made of photos and fonts that no lesson trains on."""
        if not self.split.test:
            raise WmlibError(f"{self.photos}: too few photos to keep some for testing; 50 are nearly always enough")
        return Pairs(self.split.test, side, marks, assets=Assets.gather().split()[1]).take(count)

    def train(
        self, name: str, recipe: Recipe, trainer: Callable[..., Trained] | None = None, **options: Any
    ) -> Trained:
        """Train on the lesson's photos, with a small validation set that is scored about eight times or more."""
        from wmlib.training.train import train

        steps = recipe.steps or math.ceil((recipe.epochs or 0) * len(self.split.train) / recipe.batch)
        pairs = self.validation_pairs or min(8, 2 + steps // 40)
        recipe = replace(recipe, photos=self.photos, count=self.count, validation_pairs=pairs)
        recipe = replace(recipe, validation_side=128, checkpoint_every=min(math.ceil(steps / 8) or 1, 2000))
        return (trainer or train)(self.training_folder(name, recipe), recipe, quiet=steps <= LONG_RUN, **options)

    def training_folder(self, name: str, recipe: Recipe) -> Path:
        """Named after all that decides the result: the same training resumes, and any other gets its own folder."""
        listing = [(path.name, path.stat().st_size) for part in self.split for path in part]
        digest = hashlib.sha256(json.dumps([asdict(recipe), listing]).encode())
        if recipe.start not in ("scratch", "imagenet"):
            from wmlib.models import store

            digest.update(store.locate(recipe.start).read_bytes())
        return self.folder / "training" / f"{re.sub('[^a-zA-Z0-9]+', '-', name)}-{digest.hexdigest()[:10]}"

    def pretrained(self) -> str:
        """The file of lesson 03's autoencoder or, without it, the name of the shipped one. Says which."""
        if (path := self.folder / PRETRAINED).exists():
            print("Using the autoencoder that lesson 03 left in the run folder.")
            return str(path.resolve())
        print("The run folder has no autoencoder from lesson 03: using the shipped one.")
        return "autoencoder"

    def show(self, figure: Figure, name: str, publish: bool = False) -> None:
        """Display a figure and save it in the run folder or, with `publish`, among the course's figures."""
        encoded = {suffix: plots.encoded(figure, suffix) for suffix in plots.formats(figure)}
        for suffix, data in encoded.items():
            with files.atomic((self.figures if publish else self.folder / "figures") / f"{name}.{suffix}") as path:
                path.write_bytes(data)
        display(Image(next(iter(encoded.values()))))

    def table(self, table: pd.DataFrame, name: str) -> pd.DataFrame:
        """Save a table in the run folder, and return it rounded for reading."""
        with files.atomic(self.folder / "tables" / f"{name}.csv") as path:
            table.to_csv(path, float_format="%.5g")
        return table.round({column: 2 if column in ("psnr", "gain") else 4 for column in table})

    def histories(self, histories: Mapping[str, pd.DataFrame], lesson: str) -> None:
        """Save a lesson's learning curves as one table."""
        self.table(pd.concat(histories, names=["run"]).droplevel(1), f"{lesson}_history")

    def keep(self, name: str, content: bytes) -> str:
        """Save a user's result in the run folder, and return its place there. No other file is ever replaced."""
        path = self.folder / "photos" / name
        if path.exists() and path.read_bytes() != content:
            path = path.with_stem(f"{path.stem}-{hashlib.sha256(content).hexdigest()[:8]}")
        with files.atomic(path) as temporary:
            temporary.write_bytes(content)
        return f"photos/{path.name}"

    def recorded(self, name: str, index: str | list[str] | None = None) -> pd.DataFrame:
        """A table that ships with the course."""
        return pd.read_csv(self.recorded_file(f"{name}.csv"), index_col=index, dtype={"lesson": str})

    def recorded_histories(self, lesson: str) -> dict[str, pd.DataFrame]:
        runs = self.recorded(f"{lesson}_history").groupby("run", sort=False)
        return {str(name): history.dropna(axis=1, how="all") for name, history in runs}

    def provenance(self, lesson: str) -> Markdown:
        """How a lesson's recorded tables were made."""
        row = self.recorded(records.PROVENANCE, "lesson").loc[lesson]
        return Markdown(f"**Recorded** with `{row.command}`: seed {row.seed}, {row.minutes} minutes on {row.hardware}.")

    def recorded_file(self, name: str) -> Path:
        own = self.course / records.FOLDER / name
        return own if own.exists() else settings.RESULTS / name
