"""An encoder's settings put to work: where the trunk ends, and the cache of its states."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hatelib.encoder import hub
from hatelib.encoder.checkpoint import Checkpoint, open_checkpoint
from hatelib.encoder.device import dtype_policies
from hatelib.encoder.shards import STATES_FORMAT, check_shard, read_format_1, write_shard
from hatelib.encoder.states import StatesInMemory, StatesOnDemand, StatesOnDisk, TokenStates
from hatelib.profiles import EncoderSettings, require
from hatelib.progress import progress
from hatelib.runs.identity import fingerprint
from hatelib.runs.store import RunStore
from hatelib.runs.work import Work

if TYPE_CHECKING:
    from hatelib.encoder.trunk import Trunk

SHARD = 2000


class Encoder:
    """Turns texts into the input of the trainable top. Nothing heavy loads until it is needed."""

    def __init__(self, settings: EncoderSettings) -> None:
        self.settings = settings
        self.trunk_dtype, self.dtype = dtype_policies(settings.precision)
        if settings.model == hub.TINY:  # It is too small for bfloat16 to save it any time.
            self.trunk_dtype = self.dtype
        self._trunks: dict[str, Trunk] = {}

    @property
    def dtypes(self) -> tuple[str, str]:
        """The Keras dtype policies of the trunk and of the top."""
        return self.trunk_dtype, self.dtype

    @functools.cached_property
    def revision(self) -> str:
        """What identifies the pretrained weights."""
        return hub.revision(self.settings.model)

    @functools.cached_property
    def pretrained(self) -> str:
        """What identifies the pretrained weights and their tokeniser together."""
        return fingerprint(self.revision, hub.vocabulary(self.settings.model))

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

    def make_trunk(self, layers: int, dtype: str = "") -> "Trunk":
        """A frozen trunk of any depth."""
        from hatelib.encoder.trunk import Trunk

        return Trunk(self.checkpoint, layers, self.settings.max_length, dtype or self.trunk_dtype)

    def tokenise(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's token ids."""
        return self.checkpoint.tokenise(texts, self.settings.max_length)

    def _trunk(self, dtype: str = "") -> "Trunk":
        """This encoder's own trunk, which is built and compiled once."""
        dtype = dtype or self.trunk_dtype
        if dtype not in self._trunks:
            self._trunks[dtype] = self.make_trunk(self.frozen_layers or 0, dtype)
        return self._trunks[dtype]

    def in_memory(self, texts: Sequence[str]) -> StatesInMemory:
        """The top's input for each text, computed now."""
        tokens = self.tokenise(texts)
        if self.frozen_layers is None:
            return StatesInMemory([np.array(ids, dtype="int32") for ids in tokens])
        ends = np.cumsum([len(ids) for ids in tokens])
        return StatesInMemory(np.split(self._trunk().encode(tokens), ends[:-1]))

    def states(self, texts: Sequence[str], store: RunStore | None = None) -> TokenStates:
        """The top's input for each text. With a store, it is cached there shard by shard.

        If the setting `cache_states` is off, it is computed each time that it is used.
        """
        if self.frozen_layers is not None and not self.settings.cache_states:
            width = self.checkpoint.architecture.width
            return StatesOnDemand(self.tokenise(texts), self._trunk().encode, width)
        if store is None or self.frozen_layers is None:
            return self.in_memory(texts)
        from hatelib.encoder.trunk import Trunk

        code = Work.of("states", (), (Encoder, Trunk))
        if code.key is None:
            return self.in_memory(texts)
        starts = progress(range(0, len(texts), SHARD), "Running the frozen trunk")
        found = [self._shard(texts[start : start + SHARD], store, code) for start in starts]
        self._trunks.clear()  # Training has no use for its weights.
        return StatesOnDisk(found, self.checkpoint.architecture.width)

    def _shard(self, texts: Sequence[str], store: RunStore, code: Work) -> tuple[Path, np.ndarray]:
        tokens, layers = self.tokenise(texts), self.frozen_layers or 0
        lengths = np.array([len(ids) for ids in tokens])
        size = int(lengths.sum()) * self.checkpoint.architecture.width * 4

        def write(path: Path) -> None:
            old = self._format_1(tokens, store)
            write_shard(path, self._trunk().encode(tokens) if old is None else old)

        key = (self.revision, layers, self.trunk_dtype, tokens)
        path = store.path("states", (STATES_FORMAT, code.key, key))
        return store.file(path, write, functools.partial(check_shard, size=size)), lengths

    def _format_1(self, tokens: list[list[int]], store: RunStore) -> np.ndarray | None:
        """The states that the first release stored. Its trunk had the precision of its top."""
        layers = self.frozen_layers or 0
        path = store.path("states", (self.revision, layers, self.dtype, tokens))
        if not path.is_file():
            return None
        return read_format_1(path, tokens, self.checkpoint, layers, self._trunk(self.dtype).encode)
