"""Building, saving and loading models. A file is safetensors: arrays and a JSON description, and no code."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import safetensors
import safetensors.numpy

from wmlib import files, settings
from wmlib.errors import WmlibError
from wmlib.models import backend
from wmlib.models.remover import Remover
from wmlib.models.report import build_autoencoder

FORMAT = 2
MODEL_FILE = "model.safetensors"
BUILDERS: dict[str, Callable[..., keras.Model]] = {"remover": Remover, "autoencoder": build_autoencoder}


def build(network: str, precision: str | None = None, **options: Any) -> keras.Model:
    """A new "remover" or "autoencoder". It remembers its options, so that its file describes itself."""
    if network not in BUILDERS:
        raise WmlibError(f"unknown network {network!r}: choose from {', '.join(BUILDERS)}")
    with backend.computing_in(precision or backend.fastest_precision()):
        model = BUILDERS[network](**options)
    model.options_json = json.dumps(options)
    return model


def save_model(model: keras.Model, path: Path | str, dtype: str = "float32") -> None:
    arrays = {name: variable.numpy().astype(dtype) for name, variable in named_variables(model).items()}
    write(Path(path), arrays, {"network": model.name, "options": json.loads(model.options_json)})


def load_model(name_or_path: Path | str = "remover", precision: str | None = None) -> keras.Model:
    """Load a shipped model by name, a model file, or a run folder's model."""
    path = locate(name_or_path)
    arrays, description = read(path)
    try:
        model = build(description["network"], precision, **description["options"])
    except (KeyError, TypeError) as error:
        raise WmlibError(f"{path}: not a wmlib model") from error
    assign(named_variables(model), arrays, description["format"], path)
    return model


def locate(name_or_path: Path | str) -> Path:
    shipped = {path.stem: path for path in sorted(settings.WEIGHTS.glob("*.safetensors"))}
    path = shipped.get(name_or_path, Path(name_or_path)) if isinstance(name_or_path, str) else name_or_path
    path = path / MODEL_FILE if path.is_dir() else path
    if not path.is_file():
        raise WmlibError(f"{name_or_path}: no such model; give a file, a run folder or one of: {', '.join(shipped)}")
    return path


def named_variables(layer: keras.Layer, prefix: str = "") -> dict[str, keras.Variable]:
    """Every variable under a name that does not depend on what else this process has built."""
    if not isinstance(layer, keras.Model):
        return {prefix + variable.name: variable for variable in layer.variables}
    return {
        name: variable
        for part in layer.layers
        for name, variable in named_variables(part, f"{prefix}{part.name}/").items()
    }


def assign(variables: Mapping[str, keras.Variable], arrays: Mapping[str, np.ndarray], version: int, path: Path) -> None:
    """Set every variable from the arrays of a file in format `version`, or none of them."""
    if version == 1:
        variables = _before_the_polisher(variables, arrays)
    for name in sorted({*variables, *arrays}):
        if name not in arrays or name not in variables or arrays[name].shape != tuple(variables[name].shape):
            raise WmlibError(f"{path}: {name} does not fit the network")
    for name, variable in variables.items():
        variable.assign(arrays[name].astype(variable.dtype))


def _before_the_polisher(
    variables: Mapping[str, keras.Variable], arrays: Mapping[str, np.ndarray]
) -> Mapping[str, keras.Variable]:
    """Format 1 has no polisher, nor its share of the optimizer's state, which comes last. Both stay as they start."""
    if not any("polisher/" in name for name in variables):
        return variables
    added = {name for name in variables if "polisher/" in name or name.startswith("model.optimizer/")} - set(arrays)
    return {name: variable for name, variable in variables.items() if name not in added}


def write(path: Path, arrays: dict[str, np.ndarray], description: Mapping[str, Any]) -> None:
    metadata = {"wmlib": json.dumps({"format": FORMAT, **description})}
    with files.atomic(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save({k: np.asarray(v) for k, v in arrays.items()}, metadata))


def read(path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            description = json.loads(file.metadata()["wmlib"])
            newer = description["format"] > FORMAT
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise WmlibError(f"{path}: damaged, or not a file that wmlib saved") from error
    if newer:
        raise WmlibError(f"{path}: saved in format {description['format']} by a newer wmlib; upgrade to open it")
    return arrays, description
