"""A model's networks as plain functions on arrays of any size. Each is compiled once, whatever sizes follow."""

from collections.abc import Callable
from functools import cache
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from wmlib.models.blocks import Tensor
from wmlib.models.estimates import ESTIMATE_CHANNELS, apply_estimate, unpack

GRID = 32  # the networks halve a picture up to five times
NOTHING = np.array([-10, 0, 0, 0, 0], np.float32)  # the estimate where there is no mark


def _compiled(function: Callable[..., Any], *inputs: tuple[int, str]) -> Callable[..., Any]:
    """Wrap a function of batches: pad each array to the grid, add the batch axis, and undo both on the results."""
    signature = [tf.TensorSpec((1, None, None, channels), dtype) for channels, dtype in inputs]
    # Called directly, the graphs of several models would count as retracings of one, and draw a warning.
    graph = cache(tf.function(function, input_signature=signature, autograph=False).get_concrete_function)

    def run(*arrays: np.ndarray) -> Any:
        height, width = arrays[0].shape[:2]
        padding = ((0, -height % GRID), (0, -width % GRID), (0, 0))
        padded = (np.pad(array, padding, "symmetric") if height % GRID or width % GRID else array for array in arrays)
        results = graph()(*(tf.constant(array[None]) for array in padded))
        return keras.tree.map_structure(lambda result: np.asarray(result)[0, :height, :width], results)

    return run


def _unit(pixels: Tensor) -> Tensor:
    return ops.cast(pixels, "float32") * (1 / 255)


def _bytes(values: Tensor) -> Tensor:
    return ops.cast(ops.clip(values, 0, 1) * 255 + 0.5, "uint8")


def _presence_in_disguise(model: keras.Model, pixels: Tensor, hints: Tensor) -> Tensor:
    """The finder's presence with the picture upside down, and its red and blue swapped."""
    return model.finder([_unit(pixels[:, ::-1, :, ::-1]), _unit(hints[:, ::-1])])[1][:, ::-1]


def _restored(model: keras.Model, image: Tensor, found: Tensor, kept: Tensor) -> Tensor:
    return ops.where(kept, model.polisher([image, model.restorer([image, found])]), NOTHING)


def _rendered(pixels: Tensor, estimate: Tensor) -> Tensor:
    return _bytes(ops.concatenate([apply_estimate(_unit(pixels), estimate), ops.sigmoid(unpack(estimate)[0])], -1))


class Runner:
    """Pixels and hints are uint8. `find` gives an estimate and presence; `restore`, an estimate for the kept pixels.

    `look_again` gives a second opinion on presence.
    `render` gives four channels: the result, and the probability of a mark.
    """

    def __init__(self, model: keras.Model) -> None:
        rgb, hint, estimate = (3, "uint8"), (1, "uint8"), (ESTIMATE_CHANNELS, "float32")
        self.generate = _compiled(lambda pixels: _bytes(model(_unit(pixels))), rgb)
        self.find = _compiled(lambda pixels, hints: model.finder([_unit(pixels), _unit(hints)]), rgb, hint)
        self.look_again = _compiled(lambda pixels, hints: _presence_in_disguise(model, pixels, hints), rgb, hint)
        self.restore = _compiled(
            lambda pixels, found, kept: _restored(model, _unit(pixels), found, kept), rgb, estimate, (1, "bool")
        )
        self.render = _compiled(_rendered, rgb, estimate)

    @classmethod
    def of(cls, model: keras.Model) -> Runner:
        """The model's own runner, which lives as long as it does."""
        if "runner" not in vars(model):
            vars(model)["runner"] = cls(model)
        return vars(model)["runner"]
