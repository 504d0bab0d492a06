"""ResNet-18 up to its third stage, the remover's encoder, and its ImageNet weights."""

import keras
import numpy as np
from keras import layers

from wmlib.models.blocks import Tensor

STAGES = {"layer1": 64, "layer2": 128, "layer3": 256}
WEIGHTS_URL = "https://huggingface.co/timm/resnet18.a1_in1k/resolve/main/model.safetensors"
WEIGHTS_SHA256 = "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"


def encode(image: Tensor, width: float = 1.0) -> list[Tensor]:
    """Return features at strides 2, 4, 8 and 16. Layers are named as in the ImageNet weights."""
    x = _conv(image, round(64 * width), 7, 2, "conv1", "relu")
    features = [x]
    x = layers.MaxPooling2D(3, 2, padding="same")(x)
    for stage, filters in STAGES.items():
        x = _block(x, round(filters * width), 1 if stage == "layer1" else 2, f"{stage}.0")
        x = _block(x, round(filters * width), 1, f"{stage}.1")
        features.append(x)
    return features


def _conv(x: Tensor, filters: int, size: int, stride: int, name: str, activation: str | None = None) -> Tensor:
    # Keras pads a strided convolution on one side only, which would shift it against its shortcut.
    padding = "valid" if (size, stride) == (3, 2) else "same"
    x = layers.ZeroPadding2D(1)(x) if padding == "valid" else x
    return layers.Conv2D(filters, size, stride, padding, activation=activation, name=name)(x)


def _block(x: Tensor, filters: int, stride: int, name: str) -> Tensor:
    y = _conv(_conv(x, filters, 3, stride, f"{name}.conv1", "relu"), filters, 3, 1, f"{name}.conv2")
    shortcut = x if stride == 1 else _conv(x, filters, 1, stride, f"{name}.downsample.0")
    return layers.ReLU()(layers.Add()([shortcut, y]))


def load_imagenet(network: keras.Model) -> None:
    """Download the ImageNet weights once, and load them with batch normalisation folded into each convolution."""
    import pooch
    from safetensors.numpy import load_file

    tensors = load_file(pooch.retrieve(WEIGHTS_URL, WEIGHTS_SHA256, path=pooch.os_cache("wmlib")))
    for layer in network.layers:
        if f"{layer.name}.weight" in tensors:
            norm = layer.name.replace("conv", "bn").replace("downsample.0", "downsample.1")
            scale = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + 1e-5)
            kernel = tensors[f"{layer.name}.weight"].transpose(2, 3, 1, 0) * scale
            bias = tensors[f"{norm}.bias"] - tensors[f"{norm}.running_mean"] * scale
            # Smaller activations suit the decoder. ReLU commutes with scaling, so the features stay the same.
            inside = layer.name.endswith(".conv1")
            scale_in = 1 if layer.name == "conv1" else 0.5 if layer.name.endswith(".conv2") else 0.25
            scale_out = 0.5 if inside else 0.25
            kernel = np.pad(kernel, [(0, 0), (0, 0), (0, layer.kernel.shape[2] - kernel.shape[2]), (0, 0)])
            layer.set_weights([kernel * scale_out / scale_in, bias * scale_out])
