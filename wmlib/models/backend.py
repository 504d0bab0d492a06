"""Starts TensorFlow quietly and set up for this processor. Imported before any network is built."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from numpy._core._multiarray_umath import __cpu_features__

from wmlib.errors import WmlibError


@contextmanager
def _native_stderr_muted() -> Iterator[None]:
    """TensorFlow prints its start-up notes before it reads the log level."""
    sys.stderr.flush()
    kept = os.dup(2)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def environment(features: Mapping[str, bool]) -> dict[str, str]:
    """The variables that TensorFlow reads at its start, for a processor with these features."""
    variables = {"TF_CPP_MIN_LOG_LEVEL": "3", "KERAS_BACKEND": "tensorflow"}
    if features.get("SSE2") and not features.get("AVX512F"):
        # TensorFlow picks oneDNN on many such laptops, where it convolves a single picture about 100 times slower.
        variables["TF_ENABLE_ONEDNN_OPTS"] = "0"
        variables["TF_CPU_ALLOCATOR_USE_BFC"] = "true"  # reuses large buffers instead of mapping them afresh
    return variables


for name, value in environment(__cpu_features__).items():
    os.environ.setdefault(name, value)
with _native_stderr_muted():
    import keras


def fastest_precision() -> str:
    """bfloat16 where the processor computes it natively; elsewhere it is emulated, and slower than float32."""
    chosen = os.environ.get("WMLIB_PRECISION") or ("bfloat16" if __cpu_features__.get("AVX512BF16") else "float32")
    if chosen not in ("bfloat16", "float32"):
        raise WmlibError(f"WMLIB_PRECISION is {chosen!r}: choose bfloat16 or float32")
    return chosen


@contextmanager
def computing_in(precision: str) -> Iterator[None]:
    """Layers made inside compute in `precision`. Their weights are float32 either way."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy("mixed_bfloat16" if precision == "bfloat16" else "float32")
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)
