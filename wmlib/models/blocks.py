"""Building blocks of the remover. Plain convolutions only: on a processor they run several times faster per FLOP."""

from typing import Any

import keras
from keras import layers, ops

Tensor = Any  # symbolic while a network is built, the backend's own when it runs


def conv(x: Tensor, filters: int, size: int, name: str, *, stride: int = 1, scale: float = 1.0) -> Tensor:
    """A linear convolution. A small `scale` starts it near zero."""
    initializer = keras.initializers.VarianceScaling(scale) if scale else "zeros"
    return layers.Conv2D(filters, size, stride, "same", kernel_initializer=initializer, name=name)(x)


def residual(x: Tensor, name: str) -> Tensor:
    filters = x.shape[-1]
    return x + conv(ops.relu(conv(x, filters, 3, f"{name}.a", scale=2)), filters, 3, f"{name}.b", scale=0.05)


def down(x: Tensor, filters: int, name: str) -> Tensor:
    """Halve the resolution."""
    return conv(x, filters, 2, name, stride=2)


def up(x: Tensor, filters: int, name: str, scale: float = 0.5) -> Tensor:
    """Double the resolution by pixel shuffle."""
    return ops.nn.depth_to_space(conv(x, 4 * filters, 1, name, scale=scale), 2)


def planes(channels: int) -> Tensor:
    """An input of any height and width."""
    return keras.Input((None, None, channels), dtype="float32")
