"""What a discriminator adds to the shipped remover: adversarial.py PHOTOS RUN

Two fine-tunings go into RUN. They see the same pairs, and one also meets a discriminator that judges patches.
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import wmlib
from wmlib import benchmark, photos
from wmlib.marks.assets import Assets
from wmlib.pairs import Pairs
from wmlib.recipe import Recipe
from wmlib.training.train import train

COUNT, KINDS = 25, ("text", "tiled", "logo")

folder, run = sys.argv[1:]
control = Recipe(photos=folder, steps=500, crop=128, batch=6, learning_rate=1e-4, validation_pairs=16)
models = {"shipped": wmlib.load_model()}
for name, recipe in {"control": control, "adversarial": replace(control, adversarial_weight=0.1)}.items():
    models[name], history = train(Path(run, name), recipe, quiet=True)
print(f"The discriminator ends {history['discriminator_accuracy'].iloc[-1]:.0%} right")

methods = {name: benchmark.blind(partial(wmlib.remove, model=model)) for name, model in models.items()}
validation, assets = photos.split(photos.find(folder)).validation, Assets.gather().split()[1]
pairs = (pair for kind in KINDS for pair in Pairs(validation, marks=kind, assets=assets).take(COUNT))
scores = benchmark.score(methods, pairs).groupby("method", sort=False)
print(scores[["rmse", "gain", "ssim", "gmsd"]].mean().round(4).to_string())
