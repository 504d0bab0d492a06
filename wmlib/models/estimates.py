"""An *estimate* has five channels a pixel: the logit of a mark, a gain and an RGB offset.

A mark of colour W and opacity a is undone by gain a / (1 - a) and offset -gain * (W - 0.5).
"""

from keras import ops

from wmlib.models.blocks import Tensor

ESTIMATE_CHANNELS = 5


def unpack(estimate: Tensor) -> list[Tensor]:
    """Return logit, gain and offset."""
    return ops.split(estimate, [1, 2], -1)  # its gradient is much faster than that of slices


def correction(image: Tensor, gain: Tensor, offset: Tensor) -> Tensor:
    return gain * (image - 0.5) + offset


def apply_estimate(image: Tensor, estimate: Tensor) -> Tensor:
    """Undo the estimated blend on an image with values in [0, 1]."""
    _, gain, offset = unpack(estimate)
    return image + correction(image, gain, offset)


def gate(logit: Tensor) -> Tensor:
    """How far a pixel may change. It opens before the map is sure, so that soft edges are corrected too."""
    return ops.sigmoid(logit + 3)
