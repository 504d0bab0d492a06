"""How one batch updates the weights: supervised, or adversarial in two passes."""

from collections.abc import Callable

import keras
import tensorflow as tf
from keras import ops

from wmlib.errors import WmlibError
from wmlib.models.blocks import Tensor
from wmlib.models.store import named_variables
from wmlib.training.losses import Batch, Terms, autoencoder_loss, cross_entropy
from wmlib.training.soap import Soap

Reconstruction = Callable[[keras.Model, Batch], tuple[Tensor, Terms]]
OPTIMIZERS = {
    "adam": keras.optimizers.Adam,
    "rmsprop": keras.optimizers.RMSprop,
    "sgd": keras.optimizers.SGD,
    "soap": Soap,
}


def make_optimizer(name: str, learning_rate: float | None = None, clip: float | None = None) -> keras.Optimizer:
    """An optimizer by name; without `learning_rate`, at its own default. `clip` limits the gradient's norm."""
    if name not in OPTIMIZERS:
        raise WmlibError(f"unknown optimizer {name!r}: choose from {', '.join(OPTIMIZERS)}")
    return OPTIMIZERS[name](**{"learning_rate": learning_rate} if learning_rate else {}, global_clipnorm=clip)


def descend(tape: tf.GradientTape, loss: Tensor, network: keras.Model, optimizer: keras.Optimizer) -> None:
    """Update `network`, and nothing else that took part in the loss."""
    share = tf.constant(1 / tf.distribute.get_strategy().num_replicas_in_sync)  # replicas' gradients are summed
    optimizer.apply(tape.gradient(loss, network.trainable_variables, share), network.trainable_variables)


def shared_autoencoder_loss(model: keras.Model, batch: Batch) -> tuple[Tensor, Terms]:
    """RMSE over the batch of all replicas together, which is not the mean of their own RMSEs."""
    result, terms = autoencoder_loss(model, batch)
    return result, {"loss": ops.sqrt(tf.distribute.get_replica_context().all_reduce("MEAN", terms["loss"] ** 2))}


class Supervised:
    """Bring the model's result closer to the clean picture."""

    def __init__(self, model: keras.Model, reconstruction: Reconstruction, optimizer: keras.Optimizer) -> None:
        self.model, self.reconstruction, self.optimizer = model, reconstruction, optimizer
        self.learners = {"model": (model, optimizer)}
        optimizer.build(model.trainable_variables)

    def __call__(self, batch: Batch) -> Terms:
        with tf.GradientTape() as tape:
            _, terms = self.reconstruction(self.model, batch)
        descend(tape, terms["loss"], self.model, self.optimizer)
        return terms

    def predict(self, batch: Batch) -> Tensor:
        return self.model(batch["marked"])

    def state(self) -> dict[str, keras.Variable]:
        """All that a checkpoint must hold."""
        state: dict[str, keras.Variable] = {}
        for role, (network, optimizer) in self.learners.items():
            state |= named_variables(network, f"{role}/")
            state |= {f"{role}.optimizer/{index}": variable for index, variable in enumerate(optimizer.variables)}
        return state


class Adversarial(Supervised):
    """The report's GAN update: two passes, two losses and two optimizers."""

    def __init__(
        self,
        model: keras.Model,
        reconstruction: Reconstruction,
        optimizer: keras.Optimizer,
        discriminator: keras.Model,
        discriminator_optimizer: keras.Optimizer,
        adversarial_weight: float = 1.0,
        reconstruction_weight: float = 0.0,
    ) -> None:
        super().__init__(model, reconstruction, optimizer)
        self.discriminator, self.discriminator_optimizer = discriminator, discriminator_optimizer
        self.adversarial_weight, self.reconstruction_weight = adversarial_weight, reconstruction_weight
        self.learners["discriminator"] = (discriminator, discriminator_optimizer)
        discriminator_optimizer.build(discriminator.trainable_variables)

    def __call__(self, batch: Batch) -> Terms:
        return self.update_discriminator(batch) | self.update_generator(batch)

    def update_discriminator(self, batch: Batch) -> Terms:
        """Teach the discriminator that clean pictures are 1 and generated ones 0."""
        generated = self.predict(batch)
        with tf.GradientTape() as tape:
            # One batch for both, or batch normalisation alone would tell them apart.
            logits = self.judge([batch["clean"], generated], batch, training=True)
            on_clean, on_generated = ops.split(logits, 2)
            loss = cross_entropy(on_clean, 1.0) + cross_entropy(on_generated, 0.0)
        descend(tape, loss, self.discriminator, self.discriminator_optimizer)
        correct = ops.concatenate([on_clean > 0, on_generated <= 0])
        return {"discriminator_loss": loss, "discriminator_accuracy": ops.mean(ops.cast(correct, "float32"))}

    def update_generator(self, batch: Batch) -> Terms:
        """Teach the generator to be taken for clean. In inference mode, the discriminator's statistics stay put."""
        with tf.GradientTape() as tape:
            generated, terms = self.reconstruction(self.model, batch)
            fooling = cross_entropy(self.judge([generated], batch, training=False), 1.0)
            loss = self.adversarial_weight * fooling + self.reconstruction_weight * terms["loss"]
        descend(tape, loss, self.model, self.optimizer)
        return {"loss": loss, "generator_loss": fooling, "reconstruction": terms["loss"]}

    def judge(self, candidates: list[Tensor], batch: Batch, training: bool) -> Tensor:
        """The discriminator's logits. One that takes six channels sees each candidate beside its marked input."""
        if self.discriminator.input_shape[-1] == 6:
            candidates = [ops.concatenate([candidate, batch["marked"]], -1) for candidate in candidates]
        return self.discriminator(ops.concatenate(candidates), training=training)
