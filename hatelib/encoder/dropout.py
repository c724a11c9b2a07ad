"""Dropout, with the masks that Keras would draw, drawn faster."""

from typing import Any

import keras


class Dropout(keras.layers.Dropout):
    """Sets a random share of its input to zero while training, and scales the rest up.

    TensorFlow scrambles a seed into a key, and makes the mask from the key. XLA joins those two
    steps, and so scrambles the seed again for every number in the mask. We keep them apart.
    """

    def call(self, inputs: Any, training: bool = False) -> Any:
        if keras.backend.backend() != "tensorflow" or not (training and self.rate):
            return super().call(inputs, training=training)
        import tensorflow as tf

        seed = tf.cast(self.seed_generator.next() % (tf.int32.max - 1), "int32")  # As in Keras.

        def scramble() -> Any:
            return tuple(tf.raw_ops.StatelessRandomGetKeyCounter(seed=seed))

        # XLA joins nothing across a branch. The seed is never negative, so the first one is taken.
        key, counter = tf.cond(
            seed[0] >= 0, scramble, lambda: (tf.zeros(1, "uint64"), tf.zeros(2, "uint64"))
        )

        def uniform(shape: Any, dtype: Any) -> Any:
            algorithm = tf.random.Algorithm.AUTO_SELECT.value
            return tf.raw_ops.StatelessRandomUniformV2(
                shape=shape, key=key, counter=counter, alg=algorithm, dtype=dtype
            )

        return tf.nn.experimental.general_dropout(inputs, self.rate, uniform)
