"""What the collection attack gains: python benchmarks/collection.py FOLDER [--count 100] [--seed 0]"""

import tempfile
from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageDraw

from wmlib import images, metrics, photos
from wmlib.auditing import collection, sources, trials
from wmlib.marks.owner import Mark


def draw_logo(path: Path) -> Path:
    """Large filled shapes in three colours, which are harder than thin strokes."""
    logo = Image.new("RGBA", (600, 520))
    draw = ImageDraw.Draw(logo)
    draw.ellipse((0, 0, 519, 519), "#e03020")
    draw.rectangle((200, 150, 599, 370), "#2060e0")
    draw.polygon([(80, 400), (260, 60), (330, 400)], "#ffd020")
    logo.save(path)
    return path


def gains(clean: list[np.ndarray], mark: Mark) -> list[float]:
    """For each photo, the PSNR won over doing nothing, in dB."""
    marked = trials.prepare(clean, mark)
    estimate = collection.estimate([trial.marked for trial in marked], [trial.box for trial in marked], mark.tiled)
    return [
        metrics.psnr(collection.invert(trial.marked, trial.box, estimate), trial.clean)
        - metrics.psnr(trial.marked, trial.clean)
        for trial in marked
    ]


@click.command(help=__doc__)
@click.argument("folder")
@click.option("--count", default=100, type=click.IntRange(1))
@click.option("--seed", default=0, type=click.IntRange(0))
def main(folder: str, count: int, seed: int) -> None:
    paths = photos.find(folder)
    chosen = np.random.default_rng(seed).permutation(len(paths))[:count]
    clean = [images.read_rgb(paths[index], sources.READ_AT) for index in chosen]
    print(f"Gain in dB on {len(clean)} photos\n{'mark':12}{'mean':>6}{'worst':>7}")
    with tempfile.TemporaryDirectory() as scratch:
        text, logo = "© Example Studio", draw_logo(Path(scratch, "logo.png"))
        for tiled in (False, True):
            for name, mark in (("text", Mark(text, tiled=tiled)), ("logo", Mark(logo=logo, tiled=tiled))):
                gained = gains(clean, mark)
                print(f"{name + ', tiled' * tiled:12}{np.mean(gained):6.1f}{min(gained):7.1f}", flush=True)


if __name__ == "__main__":
    main()
