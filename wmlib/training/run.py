"""A run folder: the checkpoint that a run resumes from, and the model and history that users read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from wmlib import files
from wmlib.errors import WmlibError
from wmlib.models import store
from wmlib.removal import scales
from wmlib.training.steps import Supervised

CHECKPOINT_FILE, HISTORY_FILE, SAMPLES_FOLDER = "checkpoint.safetensors", "history.csv", "samples"


@dataclass
class Run:
    folder: Path
    settings: dict[str, Any]  # all that must be the same to resume
    watched: np.ndarray | None = None  # a marked picture, to follow the results over time
    step: int = 0
    seconds: float = 0
    rows: list[dict[str, float]] = field(default_factory=list)

    @property
    def history(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows)

    def resume(self, update: Supervised) -> None:
        """Take up the folder's checkpoint, if it has one."""
        path = self.folder / CHECKPOINT_FILE
        if not path.exists():
            if any((self.folder / name).exists() for name in (store.MODEL_FILE, HISTORY_FILE)):
                raise WmlibError(f"{self.folder} holds results but no checkpoint to resume; train into another folder")
            return
        arrays, saved = store.read(path)
        before = saved["settings"]
        if changes := [f"{k} was {before[k]!r}, now {v!r}" for k, v in self.settings.items() if before.get(k, v) != v]:
            raise WmlibError(f"{self.folder} was started with other settings: {'; '.join(changes)}")
        store.assign(update.state(), arrays, saved["format"], path)
        self.step, self.seconds, self.rows = saved["step"], saved["seconds"], saved["rows"]

    def save(self, update: Supervised) -> None:
        """The checkpoint holds everything: model and history, which follow it, can be made from it again."""
        if self.watched is not None:
            with files.atomic(self.folder / SAMPLES_FOLDER / f"{self.step}.png") as temporary:
                Image.fromarray(scales.remove(update.model, self.watched).pixels).save(temporary, "PNG")
        progress = {"settings": self.settings, "step": self.step, "seconds": self.seconds, "rows": self.rows}
        store.write(self.folder / CHECKPOINT_FILE, {k: v.numpy() for k, v in update.state().items()}, progress)
        store.save_model(update.model, self.folder / store.MODEL_FILE)
        with files.atomic(self.folder / HISTORY_FILE) as temporary:
            self.history.to_csv(temporary, index=False, float_format="%.6g")
