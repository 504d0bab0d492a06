"""The command line. Each command imports what it needs itself, so that `--help` answers at once."""

from __future__ import annotations

import gc
import shlex
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wmlib.errors import WmlibError
from wmlib.recipe import Recipe

if TYPE_CHECKING:
    import numpy as np

Command = Callable[..., None]
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> None:
        try:
            super().invoke(context)
        except (WmlibError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except KeyboardInterrupt:
            click.echo("\nInterrupted. Run the same command again to finish.", err=True)
            sys.exit(130)


@contextmanager
def _quick_start() -> Iterator[None]:
    """Save a second: Keras imports optional packages that go unused, and the collector would scan all that it loads."""
    unused = {"scipy.signal", "matplotlib", "IPython", "pandas", "sklearn"} - sys.modules.keys()
    sys.modules.update(dict.fromkeys(unused))  # type: ignore[arg-type]
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        for name in unused:
            del sys.modules[name]


def _options(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)


_format_option = click.option("--format", help="jpg, png, webp, tiff, avif or gif.  [default: the input's]")
_model_option = click.option("--model", default="remover", help="A shipped model, a model file or a run folder.")
_batch_options = _options(
    click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="PATH..."),
    click.option("-o", "--out", required=True, type=FOLDER, help="Folder for the results."),
    click.option("--overwrite", is_flag=True, help="Replace earlier results. Inputs are never replaced."),
)
_mark_options = _options(
    click.option("--text", help="The mark's wording."),
    click.option("--logo", type=FILE, help="An image to use as the mark, best with transparency."),
    click.option("--opacity", default=0.5, help="From 0 to 1."),
    click.option("--size", type=float, help="Share of the width or height it may fill.  [default: 0.5; tiled 0.2]"),
    click.option("--position", help="top, left, bottom-right and so on, or random.  [default: center]"),
    click.option("--color", help="A name or #rrggbb.  [default: white; a logo's own]"),
    click.option("--font", type=FILE, help="A TrueType or OpenType file."),
    click.option("--tiled", is_flag=True, help="Repeat the mark over the whole picture."),
    click.option("--angle", type=float, help="Degrees anticlockwise.  [default: 0; tiled 30]"),
    click.option("--harden", is_flag=True, help="Make it costly to remove. Without --position, it moves onto detail."),
    click.option("--seed", default=0, type=click.IntRange(0), help="Decides random positions."),
)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="wmlib")
def main() -> None:
    """Remove, add and study visible watermarks: for your own images, teaching and research."""


@main.command()
@_batch_options
@_format_option
@click.option("--mask", type=FILE, help="An image, white where the mark is. A rough box will do.")
@click.option("--save-mask", is_flag=True, help="Also write the mark's probability map, as <stem>.mask.png.")
@_model_option
def remove(paths: list[Path], out: Path, format: str, overwrite: bool, mask: Path, save_mask: bool, model: str) -> None:
    """Take visible watermarks off images, or folders of them."""
    from wmlib import api, batch, images

    with _quick_start():
        network = api.load_model(model)

    def process(photo: np.ndarray, source: Path) -> batch.Outcome:
        removal = api.removal(photo, images.as_mask(mask, photo) if mask else None, network)
        return batch.Outcome(removal.pixels, removal.verdict, removal.probability if save_mask else None)

    sys.exit(bool(batch.run(paths, out, process, format=format, overwrite=overwrite)))


@main.command()
@_batch_options
@_format_option
@_mark_options
def mark(paths: list[Path], out: Path, format: str, overwrite: bool, seed: int, **design: Any) -> None:
    """Put your text or logo on images, or folders of them."""
    from wmlib import batch
    from wmlib.marks.owner import Mark

    own = Mark(**design)

    def process(photo: np.ndarray, source: Path) -> batch.Outcome:
        return batch.Outcome(own.apply(photo, [seed, zlib.crc32(bytes(Path(source.name)))]), "marked")

    sys.exit(bool(batch.run(paths, out, process, format=format, overwrite=overwrite)))


@main.command()
@_batch_options
@_mark_options
@_model_option
def audit(paths: list[Path], out: Path, overwrite: bool, seed: int, model: str, **design: Any) -> None:
    """Put your mark on your clean photos, attack it, and report how much of it is left."""
    from wmlib.auditing import study
    from wmlib.marks.owner import Mark

    result = study.audit(paths, out, Mark(**design), model=model, seed=seed, overwrite=overwrite)
    click.echo(f"{result.verdict}\nReport: {result.page}")
    sys.exit(bool(result.failed))


@main.command()
@click.option("-o", "--out", required=True, type=FOLDER, help="The run's folder. A run that is there resumes.")
@click.option("--photos", help="A folder, samples, coco or coco-train.  [default: samples]")
@click.option("--logo", type=click.Path(exists=True, dir_okay=False), help="Your logo, to specialise on.")
@click.option("--text", help="Your mark's wording, to specialise on.")
@click.option("--minutes", type=float, help=f"How long to train.  [default: {Recipe.minutes:g}]")
@click.option("--steps", type=int, help="Train for this many steps instead, which is exactly repeatable.")
@click.option("--network", type=click.Choice(["remover", "autoencoder"]), help="[default: remover]")
@click.option("--start", help="scratch, imagenet, or a model.  [default: remover; for the autoencoder, scratch]")
@click.option("--fonts", multiple=True, metavar="DIR", help="More fonts for random marks. Repeatable.")
@click.option("--logos", multiple=True, metavar="DIR", help="Logos for random marks. Repeatable.")
@click.option("--screens", multiple=True, metavar="DIR", help="Unmarked screenshots and charts. Repeatable.")
@click.option("-p", "pairs", nargs=2, multiple=True, metavar="NAME VALUE", help="Any other field of the recipe.")
def train(out: Path, pairs: list[tuple[str, str]], **given: Any) -> None:
    """Fine-tune the remover, or train a network anew."""
    from wmlib.training.train import train

    recipe = Recipe.from_text(dict(pairs), **{name: value for name, value in given.items() if value not in (None, ())})
    last = train(out, recipe).history.iloc[-1]
    click.echo(f"Validation RMSE is {last.val_rmse:.4f}; doing nothing gives {last.val_rmse_nothing:.4f}.")
    click.echo(f"Use it with: wmlib remove PATH -o DIR --model {shlex.quote(str(out))}")


@main.command()
@click.argument("folder", type=FOLDER, metavar="DIR")
def init(folder: Path) -> None:
    """Copy the course into DIR. Files that are already there are kept."""
    from wmlib import pipeline

    pipeline.init(folder)
    click.echo(f"The course is in {folder}. Go there, then: wmlib run, or jupyter lab notebooks")


@main.command()
@click.argument("lessons", nargs=-1, metavar="[LESSON]...")
@click.option("--profile", type=click.Choice(["quick", "full"]), default="quick", help="full takes hours.")
@click.option("--photos", help="A folder, samples or coco.  [default: samples; for the full profile, coco]")
@click.option("-p", "pairs", nargs=2, multiple=True, metavar="NAME VALUE", help="Set a lesson parameter.")
@click.option("-o", "--out", type=FOLDER, help="The run folder.  [default: runs/<profile>]")
@click.option("--record", is_flag=True, help="Replace the tables in data/results with those of this run.")
def run(lessons: list[str], pairs: list[tuple[str, str]], **options: Any) -> None:
    """Execute lessons, such as 03, with papermill: all of them, unless some are named."""
    from wmlib import pipeline

    pipeline.run(lessons, parameters=dict(pairs), **options)


@main.command()
@click.argument("folder", type=FOLDER, default="runs/quick", metavar="[RUN]")
def report(folder: Path) -> None:
    """Gather the lessons that were executed into RUN, by default runs/quick, as RUN/report.html."""
    from wmlib import pipeline

    click.echo(pipeline.report(folder))
