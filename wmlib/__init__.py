"""A course and toolkit on removing visible watermarks with deep learning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wmlib.errors import WmlibError

if TYPE_CHECKING:
    from wmlib.api import add_watermark, detect, load_model, remove
    from wmlib.auditing.study import audit
    from wmlib.marks.owner import Mark

__all__ = ["Mark", "WmlibError", "add_watermark", "audit", "detect", "load_model", "remove"]
_HOMES = dict.fromkeys(__all__, "wmlib.api") | {"audit": "wmlib.auditing.study"}


def __getattr__(name: str) -> Any:
    """Import the functions on first use, so that `wmlib --help` starts at once."""
    if name not in _HOMES:
        raise AttributeError(f"module 'wmlib' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
