"""The report's two networks, with its layer sizes as the defaults."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import keras
from keras import layers

from wmlib.errors import WmlibError
from wmlib.models.blocks import planes


def build_autoencoder(
    filters: Sequence[int] = (256, 128, 64, 32), kernel: int | Sequence[int] = 3, skips: bool = False
) -> keras.Model:
    """The generator. Each level halves the picture, so its sides must be multiples of 2 ** len(filters)."""
    x = image = planes(3)
    encoded = []
    for level, count in enumerate(filters, 1):
        x = layers.Conv2D(count, kernel, 2, "same", **_rectified(2, "fan_in"), name=f"encoder{level}")(x)
        encoded.append(x)
    for level, count in enumerate(reversed(filters), 1):
        if skips and level > 1:
            x = layers.Concatenate()([x, encoded[-level]])
        x = layers.Conv2DTranspose(count, kernel, 2, "same", **_rectified(8, "fan_out"), name=f"decoder{level}")(x)
    logits = layers.Conv2D(3, kernel, padding="same", name="output")(x)
    return keras.Model(image, layers.Activation("sigmoid", dtype="float32")(logits), name="autoencoder")


def _rectified(scale: float, mode: str) -> dict[str, Any]:
    """ReLU, with first weights that keep the signal's size. With Keras's default it fades, and colour comes late."""
    return {"activation": "relu", "kernel_initializer": keras.initializers.VarianceScaling(scale, mode)}


def load_authors_weights(autoencoder: keras.Model, path: Path | str) -> None:
    """Fill a default autoencoder from the report's own Keras 2 file, which has no licence and is not distributed."""
    encoder = [f"sequential_2/conv2d_{number}" for number in range(5, 9)]
    decoder = [f"sequential_3/sequential_3/conv2d_{name}" for name in (*(f"transpose_{n}" for n in range(4, 8)), 9)]
    parts = ("kernel", "bias")
    try:
        with h5py.File(Path(path).expanduser()) as file:
            autoencoder.set_weights([file[f"{name}/{part}:0"][()] for name in encoder + decoder for part in parts])
    except (OSError, KeyError, ValueError) as error:
        raise WmlibError(f"{path}: not the generator weights that the report's authors released") from error


def build_discriminator(side: int = 448) -> keras.Model:
    """One logit for a side × side picture: positive says clean, negative says generated."""
    x = image = keras.Input((side, side, 3), dtype="float32")
    for level, (count, stride) in enumerate([(32, 2), (64, 2), (128, 2), (256, 1), (512, 1)], 1):
        x = layers.Conv2D(count, 3, stride, "same", name=f"conv{level}")(x)
        if level > 1:
            x = layers.BatchNormalization(momentum=0.8, name=f"norm{level}")(x)
        x = layers.Dropout(0.25, name=f"dropout{level}")(layers.LeakyReLU(0.2)(x))
    verdict = layers.Dense(1, dtype="float32", name="verdict")(layers.Flatten()(x))
    return keras.Model(image, verdict, name="discriminator")
