"""What `wmlib train --logo` gains on that logo, and costs elsewhere: own_logo.py LOGO PHOTOS MODEL...

The marks go on the test photos of the folder PHOTOS, at random sizes, places and opacities.
"""

import sys

import numpy as np
import pandas as pd

import wmlib
from wmlib import benchmark, images, metrics, photos

COUNT = 40

logo, folder, *models = sys.argv[1:]
rng, rows = np.random.default_rng(0), []
for number, path in enumerate(photos.split(photos.find(folder)).test[:COUNT]):
    clean = images.read_rgb(path, 512)
    look = {"opacity": rng.uniform(0.3, 0.7), "position": "random", "seed": number}
    own = wmlib.add_watermark(clean, logo=logo, size=rng.uniform(0.2, 0.5), **look)
    other = wmlib.add_watermark(clean, "© Example Studio", **look)
    for model in [benchmark.NOTHING, "remover", *models]:
        results = [p if model == benchmark.NOTHING else wmlib.remove(p, model=model) for p in (own, other, clean)]
        logo_error, text_error = (metrics.rmse(result, clean) for result in results[:2])
        rows.append((model, 1e4 * logo_error**2, text_error, np.array_equal(results[2], clean)))
columns = ["model", "squared error on the logo × 10,000", "RMSE on a text mark", "clean photos unchanged"]
print(pd.DataFrame(rows, columns=columns).groupby("model", sort=False).mean().round(4).to_string())
