"""What a training run is: network, data, objective and length. It is saved with the run."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from wmlib.errors import WmlibError


@dataclass(frozen=True)
class Recipe:
    """The defaults fine-tune the shipped remover. `Recipe.report()` gives the report's pretraining."""

    network: str = "remover"
    options: dict[str, Any] = field(default_factory=dict)  # for a new network, such as {"filters": [64, 32]}
    start: str = "remover"  # "scratch", "imagenet", or a model's name, file or run folder
    # Data
    photos: str = "samples"
    count: int | None = None  # size of the subsample
    training_photos: int | None = None  # train on only so many of it; validation stays the same
    favor: str | None = None  # photos in this subfolder are drawn six times as often
    hard: str | None = None  # and so are those that this text file lists, one to a line
    fonts: tuple[str, ...] = ()
    logos: tuple[str, ...] = ()
    screens: tuple[str, ...] = ()
    logo: str | None = None  # the user's own mark
    text: str | None = None
    marks: str = "varied"
    augment: bool = True
    crop: int = 160
    batch: int = 8
    seed: int = 0  # of the first weights and the pairs
    split_seed: int = 0  # of the subsample and its split
    # Objective
    optimizer: str = "soap"
    learning_rate: float | None = 3e-4  # None is the optimizer's own default
    clip: float | None = 4.0
    warmup: int = 40
    decay: float = 0.7
    adversarial_weight: float = 0.0  # above zero, a discriminator joins in
    reconstruction_weight: float = 1.0
    precision: str | None = None  # None is the fastest here
    # Length: the first of these that is set
    steps: int | None = None
    epochs: float | None = None  # an epoch is one crop for each training photo
    minutes: float = 10.0
    checkpoint_every: int = 250
    validation_pairs: int = 48
    validation_side: int = 256

    def __post_init__(self) -> None:
        sizes = ("count", "training_photos", "crop", "batch", "validation_pairs")
        for name in (*sizes, "learning_rate", "steps", "epochs", "minutes", "checkpoint_every"):
            if (value := getattr(self, name)) is not None and not 0 < value < float("inf"):
                raise WmlibError(f"{name} must be above zero, not {value}")
        multiple = 32 if self.network == "remover" else 2 ** len(self.options.get("filters", range(4)))
        for name in ("crop", "validation_side"):
            if getattr(self, name) % multiple:
                raise WmlibError(f"{name} must be a multiple of {multiple} for the {self.network}")
        if self.logo and self.text:
            raise WmlibError("give a logo or a text to train on, not both")

    @classmethod
    def report(cls, **changes: Any) -> Recipe:
        """The report's autoencoder, marks, optimizer, batch size and 40 epochs, with any `changes`."""
        data = {
            "marks": "report",
            "augment": False,
            "crop": 64,
            "batch": 2,
            "validation_pairs": 16,
            "validation_side": 448,
        }
        objective = {"optimizer": "adam", "learning_rate": None, "clip": None, "warmup": 0, "decay": 0.0}
        fields: dict[str, Any] = {"network": "autoencoder", "start": "scratch", "epochs": 40, **data, **objective}
        return cls(**fields | changes)

    @classmethod
    def from_text(cls, texts: dict[str, str], **given: Any) -> Recipe:
        """Make a recipe from the command line's NAME VALUE pairs, with the defaults that suit its network."""
        defaults = asdict(cls())
        if unknown := texts.keys() - defaults.keys():
            raise WmlibError(f"unknown setting {min(unknown)!r}: choose from {', '.join(defaults)}")
        given |= {name: _parsed(name, text, get_type_hints(cls)[name]) for name, text in texts.items()}
        if given.get("network") != "autoencoder":
            return cls(**given)
        return cls.report(**{"epochs": None} | given if "minutes" in given else given)


def _parsed(name: str, text: str, annotation: Any) -> Any:
    kinds = get_args(annotation) if isinstance(annotation, UnionType) else (get_origin(annotation) or annotation,)
    if str in kinds:
        return text
    with suppress(ValueError):
        value = json.loads(text if dict in kinds else text.lower().replace("none", "null"))
        if type(value) in kinds or (type(value) is int and float in kinds):
            return value
    raise WmlibError(f"{name} takes a value of type {kinds[0].__name__}, not {text!r}")
