"""List the training photos in which a remover sees most marks that are not there: mine.py MODEL PHOTOS > FILE"""

import sys
from pathlib import Path

import numpy as np

import wmlib
from wmlib import images, photos
from wmlib.removal.runner import Runner

HARDEST = 700
SIDE = 384  # shrunk photos are crisper, and crisp detail is what gets mistaken

model, folder = sys.argv[1:]
runner = Runner.of(wmlib.load_model(model))


def false_alarm(path: Path) -> int:
    photo = images.read_rgb(path, SIDE)
    logits = runner.find(photo, np.zeros_like(photo[..., :1]))[0][..., 0]
    return int((logits[len(photo) // 10 : -len(photo) // 8] > 0).sum())  # real signatures lie near these edges


for path in sorted(photos.split(photos.find(folder)).train, key=false_alarm, reverse=True)[:HARDEST]:
    print(path.relative_to(folder))
