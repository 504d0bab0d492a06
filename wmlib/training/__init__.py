"""Training: `recipe` says what, `steps` how one batch updates the weights, and `loop` repeats that."""

from wmlib.models import backend  # noqa: F401
