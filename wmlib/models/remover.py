"""The remover: a finder maps the mark, a restorer works out what lies under it, and a polisher fades what is left."""

import keras
from keras import layers, ops

from wmlib.models import resnet
from wmlib.models.blocks import Tensor, conv, down, planes, residual, up
from wmlib.models.estimates import ESTIMATE_CHANNELS, apply_estimate, gate, unpack
from wmlib.models.polisher import build_polisher

PRESENCE_CELL = 16  # pixels
PRESENCE_SCALE = 4
PRIOR_LOGIT = -2.0  # most pixels carry no mark
HEAD_SCALE = [4.0, 0.5, 0.25, 0.25, 0.25]  # logits are large and offsets small


def _gated(raw: Tensor) -> Tensor:
    logit, correction = ops.split(raw, [1], -1)
    return ops.concatenate([logit, correction * gate(logit)], -1)


def build_finder(width: float = 1.0) -> keras.Model:
    """[image, hint] -> [estimate, presence]. The hint is 1 where the user says that a mark lies, and otherwise 0.

    Presence is a logit for each cell of 16×16 pixels: is a mark here at all? The map cannot say, since on thin letters
    it is unsure of every single pixel.
    """
    image, hint = planes(3), planes(1)
    pixels = ops.concatenate([(image - 0.45) / 0.225, hint * 2], -1)
    *skips, deepest = resnet.encode(pixels, width)
    x = down(deepest, round(128 * width), "down32")
    x = residual(residual(x, "context.0"), "context.1")
    decoded = {}
    for stride, skip, filters in zip((16, 8, 4), (deepest, skips[2], skips[1]), (128, 96, 64), strict=True):
        filters = round(filters * width)
        x = up(x, filters, f"up{stride}") + conv(skip, filters, 1, f"skip{stride}", scale=0.5)
        x = residual(x, f"decode{stride}")
        decoded[stride] = x
    evidence = conv(decoded[16], round(64 * width), 3, "presence16") + down(decoded[8], round(64 * width), "presence8")
    verdict = ops.cast(conv(ops.relu(evidence), 1, 1, "presence", scale=0.01), "float32")
    presence = verdict * PRESENCE_SCALE + 2 * PRIOR_LOGIT
    filters = round(32 * width)
    x = up(x, filters, "up2") + conv(skips[0], filters, 1, "skip2") + down(pixels, filters, "pixels")
    x = ops.relu(conv(x, filters, 3, "decode2"))
    raw = ops.cast(up(x, ESTIMATE_CHANNELS, "head", scale=0.002), "float32")
    estimate = _gated(raw * ops.array(HEAD_SCALE) + ops.array([PRIOR_LOGIT, 0, 0, 0, 0]))
    return keras.Model([image, hint], [estimate, presence], name="finder")


class MarkAverage(layers.Layer):
    """The mean of the features over the mark. Colour and opacity are mostly constant, so all of it is evidence."""

    def call(self, features: Tensor, weight: Tensor) -> Tensor:
        total = ops.sum(ops.cast(features * weight, "float32"), (1, 2), keepdims=True)
        area = ops.sum(ops.cast(weight, "float32"), (1, 2), keepdims=True)
        return ops.cast(total / (area + 1), features.dtype)


def build_restorer(width: float = 1.0) -> keras.Model:
    """[image, estimate] -> a better estimate. It sees no features of the finder, so it can run at a finer scale."""
    image, estimate = planes(3), planes(ESTIMATE_CHANNELS)
    logit, gain, _ = unpack(estimate)
    mark_map = ops.sigmoid(logit)
    draft = apply_estimate(image, estimate)
    x = ops.concatenate([(draft - 0.5) * 4, (draft - image) * 4, mark_map, gain], -1)
    fine, middle, coarse, coarsest = (round(filters * width) for filters in (32, 64, 96, 128))
    at2 = ops.relu(conv(ops.nn.space_to_depth(x, 2), fine, 3, "entry", scale=2))
    at4 = residual(down(at2, middle, "down4"), "encode4")
    at8 = residual(down(at4, coarse, "down8"), "encode8")
    shared = MarkAverage()(at8, layers.AveragePooling2D(8)(mark_map))
    x = residual(down(at8, coarsest, "down16") + conv(shared, coarsest, 1, "share16", scale=0.5), "decode16")
    x = residual(up(x, coarse, "up8") + at8, "decode8")
    x = residual(up(x, middle, "up4") + at4, "decode4")
    x = residual(up(x, fine, "up2") + at2, "decode2")
    change = ops.cast(up(x, ESTIMATE_CHANNELS, "head", scale=0.0005), "float32")
    return keras.Model([image, estimate], _gated(estimate + change * ops.array(HEAD_SCALE)), name="restorer")


class Remover(keras.Model):
    """The three networks together. Height and width must be multiples of 32."""

    def __init__(self, width: float = 1.0) -> None:
        super().__init__(name="remover", autocast=False)
        self.finder, self.restorer = build_finder(width), build_restorer(width)
        self.polisher = build_polisher(width)
        self.built = True

    def call(self, image: Tensor) -> Tensor:
        estimate, _ = self.finder([image, ops.zeros_like(image[..., :1])])
        return apply_estimate(image, self.polisher([image, self.restorer([image, estimate])]))


def build_patch_discriminator() -> keras.Model:
    """A logit for each 70 px patch. Its six channels are a candidate for the clean picture, and the marked one."""
    both = planes(6)
    candidate, marked = ops.split(both, 2, -1)
    x = ops.concatenate([(candidate - 0.5) * 4, (candidate - marked) * 4], -1)
    for level, (filters, stride) in enumerate([(32, 2), (64, 2), (128, 2), (128, 1)], 1):
        x = ops.leaky_relu(conv(x, filters, 4, f"conv{level}", stride=stride, scale=2))
    return keras.Model(both, ops.cast(conv(x, 1, 4, "verdict", scale=0.1), "float32"), name="discriminator")
