"""Join the histories of a recipe's stages into one learning curve: history.py RUN... > FILE"""

import sys
from pathlib import Path

import pandas as pd

stages, steps, minutes = [], 0, 0.0
for number, run in enumerate(sys.argv[1:], 1):
    history = pd.read_csv(Path(run, "history.csv"))
    history = history.assign(step=history.step + steps, minutes=history.minutes + minutes)
    history.insert(0, "stage", number)
    stages.append(history)
    steps, minutes = history.step.iloc[-1], history.minutes.iloc[-1]
pd.concat(stages).to_csv(sys.stdout, index=False, float_format="%.5g")
