"""What each attack leaves of plain and hardened marks, as CSV: python benchmarks/hardening.py FOLDER RUN

The attacker's remover is fine-tuned into RUN on the folder's training photos; the marks go on its test photos.
"""

import sys
import tempfile
from pathlib import Path

import click
import pandas as pd
from collection import draw_logo

from wmlib import images, photos
from wmlib.auditing import sources, survival
from wmlib.marks.owner import Mark
from wmlib.recipe import Recipe
from wmlib.training.train import train

COLLECTED, SCORED = 100, 50


@click.command(help=__doc__)
@click.argument("folder")
@click.argument("run", type=click.Path(path_type=Path))
@click.option("--steps", default=500, type=click.IntRange(1), help="Of fine-tuning on hardened marks.")
def main(folder: str, run: Path, steps: int) -> None:
    tuned = train(run, Recipe(photos=folder, marks="hardened", steps=steps, crop=128, batch=10)).model
    clean = [images.read_rgb(path, sources.READ_AT) for path in photos.split(photos.find(folder)).test[:COLLECTED]]
    with tempfile.TemporaryDirectory() as scratch:
        designs = {"text": {"text": "© Example Studio"}, "logo": {"logo": draw_logo(Path(scratch, "logo.png"))}}
        rows = {
            (name, saved, blend): survival.errors(clean, Mark(**design, harden=harden), SCORED, tuned=tuned, quality=q)
            for name, design in designs.items()
            for saved, q in {"lossless": None, "JPEG 75": 75}.items()
            for blend, harden in {"plain": False, "hardened": True}.items()
        }
    pd.DataFrame(rows).T.rename_axis(["mark", "saved", "blend"]).to_csv(sys.stdout, float_format="%.5f")


if __name__ == "__main__":
    main()
