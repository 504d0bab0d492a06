"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of each kernel's gradient covariance."""

from typing import Any

import keras
from keras import ops

from wmlib.models.blocks import Tensor

MOMENTUM, SMOOTHING = 0.9, 0.99
FULL_RATE_FAN_IN = 144
OBSERVE_EVERY, REFRESH_EVERY = 4, 48  # steps


def _rotate(x: Tensor, bases: list[Tensor], back: bool = False) -> Tensor:
    """Change the basis of each axis of x, whose shape is (taps, inputs, outputs)."""
    taps, inputs, outputs = x.shape
    of_taps, of_inputs, of_outputs = (ops.transpose(basis) if back else basis for basis in bases)
    x = ops.matmul(ops.transpose(of_taps), ops.reshape(x, (taps, -1)))
    x = ops.matmul(ops.reshape(x, (-1, outputs)), of_outputs)
    return ops.matmul(ops.transpose(of_inputs), ops.reshape(x, (taps, inputs, outputs)))


def _covariance(x: Tensor, axis: int) -> Tensor:
    rows = ops.reshape(ops.moveaxis(x, axis, 0), (x.shape[axis], -1))
    return ops.matmul(rows, ops.transpose(rows))


class Soap(keras.optimizers.Optimizer):
    def __init__(self, learning_rate: float = 1e-3, **options: Any) -> None:
        super().__init__(learning_rate=learning_rate, **options)

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        self.moments, self.covariances, self.bases = [], [], []
        for variable in variables:
            is_kernel = len(variable.shape) == 4
            shape = (variable.shape[0] * variable.shape[1], *variable.shape[2:]) if is_kernel else variable.shape
            sizes = shape if is_kernel else ()
            self.moments.append([self.add_variable(shape), self.add_variable(shape)])
            self.covariances.append([self.add_variable((size, size)) for size in sizes])
            self.bases.append([self.add_variable((size, size), "identity") for size in sizes])

    def update_step(self, gradient: Tensor, variable: keras.Variable, learning_rate: Tensor) -> None:
        index = self._get_variable_index(variable)
        (mean, square), bases = self.moments[index], self.bases[index]
        gradient = ops.reshape(gradient, mean.shape)
        if bases:
            ops.cond(self.iterations % OBSERVE_EVERY == 0, lambda: self._observe(gradient, index), lambda: 0)
            gradient = _rotate(gradient, bases)
        step = ops.cast(self.iterations + 1, "float32")
        self.assign_add(mean, (gradient - mean) * (1 - MOMENTUM))
        self.assign_add(square, (ops.square(gradient) - square) * (1 - SMOOTHING))
        rate = learning_rate * ops.sqrt(1 - SMOOTHING**step) / (1 - MOMENTUM**step)
        direction = mean * ops.rsqrt(square + 1e-18)
        if bases:
            # The same step in each weight shakes a layer with many inputs much harder.
            rate *= min(1, FULL_RATE_FAN_IN / (mean.shape[0] * mean.shape[1])) ** 0.67
            direction = _rotate(direction, bases, back=True)
        self.assign_sub(variable, ops.reshape(direction * rate, variable.shape))

    def _observe(self, gradient: Tensor, index: int) -> int:
        for axis, covariance in enumerate(self.covariances[index]):
            self.assign_add(covariance, (_covariance(gradient, axis) - covariance) * 0.02)
        return ops.cond(self.iterations % REFRESH_EVERY == 2 * OBSERVE_EVERY, lambda: self._refresh(index), lambda: 0)

    def _refresh(self, index: int) -> int:
        """Move to the current eigenbasis, and carry both moments over."""
        (mean, square), overlaps = self.moments[index], []
        for covariance, basis in zip(self.covariances[index], self.bases[index], strict=True):
            _, vectors = ops.linalg.eigh(covariance / (ops.trace(covariance) + 1e-30) + 1e-8 * ops.eye(basis.shape[0]))
            overlaps.append(ops.matmul(ops.transpose(basis), vectors))
            self.assign(basis, vectors)
        self.assign(mean, _rotate(mean, overlaps))
        self.assign(square, _rotate(square, [ops.square(overlap) for overlap in overlaps]))
        return 0
