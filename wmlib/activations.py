"""What the autoencoder's layers put out, and how closely each channel follows the mark."""

from collections.abc import Sequence

import cv2
import numpy as np
import pandas as pd

from wmlib.models.backend import keras
from wmlib.pairs import Pair


def feature_maps(model: keras.Model, picture: np.ndarray) -> dict[str, np.ndarray]:
    """Height × width × channels for each encoder and decoder layer, in order, from a uint8 picture."""
    layers = [layer for layer in model.layers if layer.name.startswith(("encoder", "decoder"))]
    outputs = keras.Model(model.input, [layer.output for layer in layers])(picture[None] / np.float32(255))
    return {layer.name: np.asarray(out)[0].astype(np.float32) for layer, out in zip(layers, outputs, strict=True)}


def correlations(features: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """For each channel, its correlation with the share of each cell that the mark covers. A constant one gets 0."""
    coverage = shrunk(mask, features.shape).ravel()
    cells = features.reshape(coverage.size, -1)  # cells × channels
    coverage, cells = coverage - coverage.mean(), cells - cells.mean(axis=0)
    return coverage @ cells / (np.linalg.norm(coverage) * np.linalg.norm(cells, axis=0) + 1e-6)


def separation(model: keras.Model, pairs: Sequence[Pair]) -> dict[str, pd.Series]:
    """Each layer's channels, best first: 1 follows the mark exactly, or its negative does; 0 is blind to it."""
    found: dict[str, list[np.ndarray]] = {}
    for pair in pairs:
        for name, features in feature_maps(model, pair.marked).items():
            found.setdefault(name, []).append(correlations(features, pair.mask))
    return {name: pd.DataFrame(rows).mean().abs().sort_values(ascending=False) for name, rows in found.items()}


def imprint(model: keras.Model, pairs: Sequence[Pair]) -> pd.Series:
    """For each layer, how far the mark moves its output, as a share of how much that varies over the clean photo."""
    rows = []
    for pair in pairs:
        marked, clean = feature_maps(model, pair.marked), feature_maps(model, pair.clean)
        spreads = {name: np.linalg.norm(features - features.mean(axis=(0, 1))) for name, features in clean.items()}
        rows.append({name: np.linalg.norm(marked[name] - clean[name]) / (spreads[name] + 1e-6) for name in clean})
    return pd.DataFrame(rows).mean()


def shrunk(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A grey picture, averaged over the cells of a layer of this shape."""
    return cv2.resize(plane.astype(np.float32), (shape[1], shape[0]), interpolation=cv2.INTER_AREA)


def stretched(plane: np.ndarray) -> np.ndarray:
    """One channel with its lowest value black and its highest white."""
    return (plane - plane.min()) / (np.ptp(plane) or 1)
