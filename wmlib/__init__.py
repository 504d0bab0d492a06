"""A course and toolkit on removing visible watermarks with deep learning."""

from typing import TYPE_CHECKING, Any

from wmlib.errors import WmlibError

if TYPE_CHECKING:
    from wmlib.api import add_watermark, detect, load_model, remove

__all__ = ["WmlibError", "add_watermark", "detect", "load_model", "remove"]


def __getattr__(name: str) -> Any:
    """Import the functions on first use, so that `wmlib --help` starts at once."""
    if name not in __all__:
        raise AttributeError(f"module 'wmlib' has no attribute {name!r}")
    from wmlib import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
