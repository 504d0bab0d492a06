"""Save the mean of several models' weights in float16, as the remover ships: average.py FILE MODEL..."""

import sys

import numpy as np

from wmlib.models.store import load_model, save_model

target, *sources = sys.argv[1:]
models = [load_model(source) for source in sources]
weights = zip(*(model.get_weights() for model in models), strict=True)
models[0].set_weights([np.mean(versions, axis=0) for versions in weights])
save_model(models[0], target, "float16")
