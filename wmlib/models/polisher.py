"""The polisher fades the ghost of a mark into its surroundings.

Undoing a blend leaves a few percent of the mark, which detail hides and a smooth sky shows. There, the neighbours know
better. So this network predicts only weights: which pixels to trust, and how far to blend the rest with them.
"""

import keras
from keras import layers, ops

from wmlib.models.blocks import Tensor, conv, down, planes, residual, up
from wmlib.models.estimates import ESTIMATE_CHANNELS, correction, gate, unpack

FAINT = 0.03  # detail is compressed above this, so that a ghost of two grey levels still stands out
HEAD_SCALE = 4
LEAST_TRUST = 1e-3


def build_polisher(width: float = 1.0) -> keras.Model:
    """[image, estimate] -> a better estimate. A new one changes nothing."""
    image, estimate = planes(3), planes(ESTIMATE_CHANNELS)
    logit, gain, offset = unpack(estimate)
    change, mark_map = correction(image, gain, offset), ops.sigmoid(logit)
    result = image + change
    detail = result - _doubled(_halved(result))
    seen = ops.concatenate([2 * detail / (ops.abs(detail) + FAINT), 4 * change, mark_map, gain], -1)
    (trust, share), *coarser = _weights(seen, width)
    filled = _filled(result, ops.sigmoid(trust + 2 - 4 * mark_map) + LEAST_TRUST, coarser)
    offset += gate(logit) * ops.tanh(share) * (filled - result)
    return keras.Model([image, estimate], ops.concatenate([logit, gain, offset], -1), name="polisher")


def _weights(seen: Tensor, width: float) -> list[list[Tensor]]:
    """Logits of trust, and of the share taken from the next coarser level, at strides 1, 2, 4 and 8."""
    fine, middle, coarse = (round(filters * width) for filters in (32, 48, 64))
    at2 = ops.relu(conv(seen, fine, 2, "entry", stride=2, scale=2))
    at4 = ops.relu(down(at2, middle, "down4"))
    at8 = residual(down(at4, coarse, "down8"), "decode8")
    at4 = ops.relu(conv(up(at8, middle, "up4") + at4, middle, 3, "decode4", scale=2))
    at2 = ops.relu(up(at4, fine, "up2") + at2)
    heads = [up(at2, 2, "head1", scale=0)]
    heads += [conv(x, 2, 1, f"head{stride}", scale=0) for stride, x in ((2, at2), (4, at4), (8, at8))]
    return [ops.split(ops.cast(head, "float32") * HEAD_SCALE, 2, -1) for head in heads]


def _filled(picture: Tensor, trust: Tensor, weights: list[list[Tensor]]) -> Tensor:
    """A smooth copy made of the trusted pixels. Wide gaps draw on coarser levels of a pyramid."""
    total = _halved(trust)
    mean = _halved(picture * trust) / total
    if weights:
        (kept, share), *coarser = weights
        mean += ops.sigmoid(share) * (_filled(mean, total * (ops.sigmoid(kept) + LEAST_TRUST), coarser) - mean)
    return _doubled(mean)


def _halved(x: Tensor) -> Tensor:
    return layers.AveragePooling2D(4, 2, "same", dtype="float32")(x)


def _doubled(x: Tensor) -> Tensor:
    return layers.UpSampling2D(interpolation="bilinear", dtype="float32")(x)
