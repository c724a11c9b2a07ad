"""An encoder's settings put to work: where the trunk ends, and the cache of its states."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hatelib.encoder import hub
from hatelib.encoder.checkpoint import Checkpoint, open_checkpoint
from hatelib.encoder.device import dtype_policy
from hatelib.encoder.states import StatesInMemory, StatesOnDisk, TokenStates
from hatelib.files import atomic
from hatelib.profiles import EncoderSettings, require
from hatelib.progress import progress
from hatelib.runs.store import RunStore, fingerprint

if TYPE_CHECKING:
    from hatelib.encoder.trunk import Trunk

SHARD = 2000


class Encoder:
    """Turns texts into the input of the trainable top. Nothing heavy loads until it is needed."""

    def __init__(self, settings: EncoderSettings) -> None:
        self.settings = settings
        self.dtype = dtype_policy(settings.precision)

    @functools.cached_property
    def revision(self) -> str:
        """What identifies the pretrained weights."""
        return hub.revision(self.settings.model)

    @property
    def key(self) -> str:
        """What identifies this encoder in the run store."""
        chosen = self.settings
        shape = (chosen.layers, chosen.trainable_layers, chosen.feed_forward, chosen.max_length)
        return fingerprint(self.revision, shape, self.dtype)

    @functools.cached_property
    def checkpoint(self) -> Checkpoint:
        """The pretrained model."""
        return open_checkpoint(self.settings.model)

    @property
    def layers(self) -> int:
        """How many layers are kept."""
        available, asked = self.checkpoint.architecture.layers, self.settings.layers
        kept = available if asked == "all" else int(asked)
        require(kept <= available, "layers", asked, f"at most {available} for this model")
        return kept

    @property
    def frozen_layers(self) -> int | None:
        """How many layers the trunk has, or None if even the embeddings are trained."""
        trainable = self.settings.trainable_layers
        if trainable == "all":
            return None
        require(
            int(trainable) <= self.layers, "trainable_layers", trainable, f"at most {self.layers}"
        )
        return self.layers - int(trainable)

    def make_trunk(self, layers: int) -> "Trunk":
        """A frozen trunk of any depth."""
        from hatelib.encoder.trunk import Trunk

        return Trunk(self.checkpoint, layers, self.settings.max_length, self.dtype)

    def tokenise(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's token ids."""
        return self.checkpoint.tokenise(texts, self.settings.max_length)

    @functools.cached_property
    def _trunk(self) -> "Trunk":
        return self.make_trunk(self.frozen_layers or 0)

    def states(self, texts: Sequence[str], store: RunStore | None = None) -> TokenStates:
        """The top's input for each text. With a store, it is cached there shard by shard."""
        if self.frozen_layers is None:
            return StatesInMemory([np.array(ids, dtype="int32") for ids in self.tokenise(texts)])
        if store is None:
            tokens = self.tokenise(texts)
            ends = np.cumsum([len(ids) for ids in tokens])
            return StatesInMemory(np.split(self._trunk.encode(tokens), ends[:-1]))
        starts = progress(range(0, len(texts), SHARD), "Running the frozen trunk")
        shards = [self._shard(texts[start : start + SHARD], store) for start in starts]
        self.__dict__.pop("_trunk", None)  # Training has no use for its weights.
        return StatesOnDisk(shards, self.checkpoint.architecture.width)

    def _shard(self, texts: Sequence[str], store: RunStore) -> tuple[Path, np.ndarray]:
        tokens = self.tokenise(texts)
        lengths = np.array([len(ids) for ids in tokens])
        size = lengths.sum() * self.checkpoint.architecture.width * 4

        def write(path: Path) -> None:
            with atomic(path) as scratch:
                self._trunk.encode(tokens).astype("<f4", copy=False).tofile(scratch)

        key = (self.revision, self.frozen_layers, self.dtype, tokens)
        return store.file("states", key, write, lambda path: path.stat().st_size == size), lengths
