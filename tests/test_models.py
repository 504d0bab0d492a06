import pickle

import h5py
import numpy as np
import pytest

from wmlib.errors import WmlibError
from wmlib.models import backend, store
from wmlib.models.estimates import apply_estimate
from wmlib.models.report import build_discriminator, load_authors_weights


def layers_of(model, kind):
    return [layer for layer in model.layers if type(layer).__name__ == kind]


@pytest.fixture
def saved(tmp_path):
    store.save_model(store.build("autoencoder", filters=[4, 4]), tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


@pytest.mark.parametrize(
    ("features", "onednn"), [("SSE2 AVX2", "0"), ("SSE2 AVX2 AVX512F AVX512BF16", None), ("NEON", None)]
)
def test_onednn_is_off_only_on_x86_without_avx512(features, onednn):
    assert backend.environment(dict.fromkeys(features.split(), True)).get("TF_ENABLE_ONEDNN_OPTS") == onednn


def test_the_autoencoder_is_the_reports():
    model = store.build("autoencoder")
    assert model.count_params() == 798_147
    assert [layer.filters for layer in layers_of(model, "Conv2D")] == [256, 128, 64, 32, 3]
    assert [layer.filters for layer in layers_of(model, "Conv2DTranspose")] == [32, 64, 128, 256]
    assert model.compute_output_shape((1, 448, 448, 3)) == (1, 448, 448, 3)


def test_the_discriminator_is_the_reports():
    model = build_discriminator(32)
    convolutions = [(layer.filters, layer.strides[0]) for layer in layers_of(model, "Conv2D")]
    assert convolutions == [(32, 2), (64, 2), (128, 2), (256, 1), (512, 1)]
    assert [layer.momentum for layer in layers_of(model, "BatchNormalization")] == [0.8] * 4
    assert [layer.rate for layer in layers_of(model, "Dropout")] == [0.25] * 5
    assert [layer.negative_slope for layer in layers_of(model, "LeakyReLU")] == [0.2] * 5
    assert model.output_shape == (None, 1)


def test_gain_and_offset_undo_a_blend_exactly():
    clean, color, alpha = np.random.default_rng(0).random((4, 4, 3), np.float32), np.array([1, 0.2, 0.6]), 0.4
    gain = alpha / (1 - alpha)
    estimate = np.tile([9, gain, *(-gain * (color - 0.5))], (4, 4, 1)).astype(np.float32)
    marked = ((1 - alpha) * clean + alpha * color).astype(np.float32)
    assert np.allclose(apply_estimate(marked, estimate), clean, atol=1e-5)


@pytest.mark.parametrize(
    ("network", "options"), [("remover", {"width": 0.125}), ("autoencoder", {"filters": [4, 4], "kernel": [3, 5]})]
)
def test_a_saved_model_describes_itself(network, options, tmp_path):
    model, picture = store.build(network, **options), np.random.default_rng(0).random((1, 32, 32, 3), np.float32)
    store.save_model(model, tmp_path / "model.safetensors")
    assert np.array_equal(store.load_model(tmp_path)(picture), model(picture))


def test_a_newer_format_is_refused(saved):
    arrays, description = store.read(saved)
    store.write(saved, arrays, description | {"format": store.FORMAT + 1})
    with pytest.raises(WmlibError, match="newer wmlib"):
        store.load_model(saved)


def test_missing_weights_are_refused(saved):
    arrays, description = store.read(saved)
    del arrays["output/bias"]
    store.write(saved, arrays, description)
    with pytest.raises(WmlibError, match="output/bias"):
        store.load_model(saved)


def test_a_truncated_file_is_refused(saved):
    saved.write_bytes(saved.read_bytes()[:-10])
    with pytest.raises(WmlibError, match="damaged"):
        store.load_model(saved)


def test_loading_runs_no_code_from_the_file(saved, tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    saved.write_bytes(pickle.dumps(Touch()))
    with pytest.raises(WmlibError, match="not a file that wmlib saved"):
        store.load_model(saved)
    assert not (tmp_path / "ran").exists()


def test_an_unknown_name_lists_the_shipped_models():
    with pytest.raises(WmlibError, match=r"one of: .*remover"):
        store.load_model("nonesuch")


def test_the_authors_file_is_read_layer_by_layer(tmp_path):
    ours, theirs = store.build("autoencoder"), store.build("autoencoder")
    layers = [f"conv2d_{n}" for n in range(5, 9)] + [f"sequential_3/conv2d_transpose_{n}" for n in range(4, 8)]
    names = [f"sequential_{3 if '/' in name else 2}/{name}" for name in [*layers, "sequential_3/conv2d_9"]]
    with h5py.File(tmp_path / "theirs.h5", "w") as file:
        for name, layer in zip(names, (layer for layer in theirs.layers if layer.weights), strict=True):
            file[f"{name}/kernel:0"], file[f"{name}/bias:0"] = layer.get_weights()
    load_authors_weights(ours, tmp_path / "theirs.h5")
    assert all(map(np.array_equal, ours.get_weights(), theirs.get_weights(), strict=True))
    with pytest.raises(WmlibError, match="not the generator weights"):
        load_authors_weights(ours, __file__)


@pytest.mark.parametrize("seed", range(4))
def test_the_polisher_fades_a_ghost_and_spares_the_rest(seed):
    rng = np.random.default_rng(seed)
    polisher = store.build("remover", "float32", width=0.125).polisher
    sky, ink = np.full((1, 64, 64, 3), rng.uniform(0.2, 0.8), np.float32), rng.random((1, 64, 64, 1)) < 0.1
    ghost = sky + ink * np.float32(0.05)
    estimate = np.where(ink, np.float32([10, 0, 0, 0, 0]), np.float32([-20, 0, 0, 0, 0]))
    assert np.array_equal(polisher([ghost, estimate]), estimate)
    polisher.get_layer("head1").bias.assign([0, 2] * 4)  # take all from the neighbours
    error = np.abs(apply_estimate(ghost, polisher([ghost, estimate])) - sky)
    assert error[ink[..., 0]].max() < 0.005 and error[~ink[..., 0]].max() < 1e-6
