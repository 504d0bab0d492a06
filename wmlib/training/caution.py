"""Fine-tuning on one mark, or on few photos, makes a remover see marks everywhere. This keeps it as wary as it was."""

from collections.abc import Callable, Sequence

import numpy as np

from wmlib.models.remover import PRESENCE_SCALE, Remover
from wmlib.removal.runner import Runner


def alarm(model: Remover, clean: Sequence[np.ndarray]) -> float:
    """How near the finder comes to a false alarm: its highest presence logit, averaged over the worse half."""
    peaks = [Runner.of(model).find(picture, np.zeros_like(picture[..., :1]))[1].max() for picture in clean]
    return float(np.mean(sorted(peaks)[len(peaks) // 2 :]))


def keeper(model: Remover, clean: Sequence[np.ndarray]) -> Callable[[], None]:
    """A function that lowers the model's presence by as much as its alarm on held-out pictures has risen since now."""
    before, bias = alarm(model, clean), model.finder.get_layer("presence").bias
    return lambda: bias.assign_sub([max(0.0, alarm(model, clean) - before) / PRESENCE_SCALE])
