"""The trainable part of an encoder."""

import keras
from keras import ops

from hatelib.encoder.checkpoint import Checkpoint
from hatelib.encoder.encoder import Encoder
from hatelib.encoder.layers import Block, Embeddings, FirstTokenBlock, Tensor
from hatelib.errors import HatelibError


class Top(keras.Layer):
    """The layers after the trunk, ending in the first token's state: a text's features."""

    def __init__(self, encoder: Encoder, dropout: float) -> None:
        super().__init__(dtype=encoder.dtype)
        shape, dtype = encoder.checkpoint.architecture, encoder.dtype
        if shape.causal:
            raise HatelibError(
                f"The first token of {encoder.settings.model} cannot see the text, so it cannot "
                "be fine-tuned here. Choose a BERT or RoBERTa model."
            )
        first, last = encoder.frozen_layers or 0, encoder.layers - 1
        self.width = shape.width
        self.embeddings = Embeddings(shape, dtype) if encoder.frozen_layers is None else None
        self.blocks = [Block(shape, index, dtype, dropout) for index in range(first, last)]
        self.last = FirstTokenBlock(shape, last, dtype, dropout, encoder.settings.feed_forward)
        # Each padded width is one more compilation. Padding costs little in the last layer alone.
        limit = min(encoder.settings.max_length, shape.positions)
        steps = (16, 24, 32, 48, 64) if self.blocks else (16, 28, 44)
        self.widths = (*(width for width in steps if width < limit), limit)
        self.built = True

    def load(self, checkpoint: Checkpoint) -> None:
        """Take the pretrained weights."""
        for layer in (self.embeddings, *self.blocks, self.last):
            if layer is not None:
                layer.load(checkpoint)

    def call(
        self, states: Tensor, real: Tensor, extra: Tensor = None, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Features, and the last layer's attention. `extra` holds learned tokens to attend to."""
        x = states
        if self.embeddings is not None:
            x = self.embeddings(states, ops.arange(states.shape[1])[None])
        if extra is not None:
            x = ops.concatenate([x, ops.cast(extra, x.dtype)], axis=1)
            real = ops.concatenate([real, ops.ones(extra.shape[:2], "bool")], axis=1)
        visible = real[:, None, :]
        for block in self.blocks:
            x = block(x, visible, training=training)
        features, attention = self.last(x, visible, training=training)
        return ops.cast(features, "float32"), ops.cast(attention, "float32")
