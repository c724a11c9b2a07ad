"""A local instruction model, asked zero-shot or tuned with a soft prompt.

Both prompts ask for a one-token answer, so a reply is the likeliest next token.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hatelib.culture.prompts import Chat, Prompt
from hatelib.encoder import hub
from hatelib.encoder.allocator import release_memory
from hatelib.encoder.checkpoint import TinyCheckpoint
from hatelib.runs.array_files import Arrays
from hatelib.runs.device import enough_memory
from hatelib.runs.naming import Work
from hatelib.runs.store import RunStore

_MAX_TOKENS = 512


class TinyTokeniser:
    """The demo's stand-in for a chat tokeniser, over 16 tokens of which four are the answers."""

    _WORDS = ("no", "yes", "a", "b")

    def encode(self, text: str, add_special_tokens: bool = False) -> list[int]:
        if text.lower() in self._WORDS:
            return [self._WORDS.index(text.lower())]
        return [4 + token % 12 for token in TinyCheckpoint().tokenise([text], 128)[0]]

    def decode(self, ids: Sequence[int]) -> str:
        return self._WORDS[ids[0]] if ids[0] < len(self._WORDS) else "..."


@dataclass(frozen=True)
class LanguageModel:
    """A Llama, Mistral or Qwen-like model, by its name on the hub or its folder.

    Its network is loaded for each piece of work and freed after it, so only one is ever held.
    """

    model: str
    store: RunStore
    half: bool = False

    @functools.cached_property
    def tokeniser(self) -> Any:
        """The model's own tokeniser."""
        if self.model == hub.TINY:
            return TinyTokeniser()
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(hub.fetch_model(self.model))

    def _stored(self, kind: str, data: Any, title: str, compute: Callable[[Any], Arrays]) -> Arrays:
        def with_network() -> Arrays:
            from hatelib.culture.decoder import BATCH, load_backbone

            try:
                with enough_memory(BATCH):
                    return compute(load_backbone(self.model, self.half))
            finally:
                release_memory()

        key = (hub.revision(self.model), hub.vocabulary(self.model), self.half, data)
        title = f"{title} of {Path(self.model).name}"
        work = Work.of(kind, key, precision="auto", title=title, family="language model")
        return self.store.result(work, with_network)

    def encode(self, chat: Chat) -> list[int]:
        """A chat's token ids. The start token is the template's or else the tokeniser's."""
        text = "\n\n".join(message["content"] for message in chat)
        if templated := bool(getattr(self.tokeniser, "chat_template", None)):
            text = self.tokeniser.apply_chat_template(
                chat, tokenize=False, add_generation_prompt=True
            )
        ids, half = self.tokeniser.encode(text, add_special_tokens=not templated), _MAX_TOKENS // 2
        # A very long post loses its middle, so that the question and its lead-in survive.
        return list(ids[:half] + ids[half:][-half:])

    def _is_blank(self, token: int) -> bool:
        return not self.tokeniser.decode([int(token)]).strip()

    def answer_token(self, answer: str) -> int:
        """The first token of an answer, after any bare space that the tokeniser puts before it."""
        ids = self.tokeniser.encode(answer, add_special_tokens=False)
        return int(next(token for token in ids if not self._is_blank(token)))

    def replies(self, chats: Sequence[Chat]) -> list[str]:
        """The likeliest first token of the reply to each chat, after any white space."""

        def compute(backbone: Any) -> Arrays:
            from hatelib.culture.decoder import reply

            tokens = reply(backbone, list(map(self.encode, chats)), self._is_blank)
            return {"replies": np.array([self.tokeniser.decode([each]) for each in tokens])}

        found = self._stored("replies", chats, f"{len(chats)} replies", compute)
        return list(found["replies"].tolist())

    def soft_prompt(
        self,
        prompt: Prompt,
        train: Sequence[Chat],
        labels: np.ndarray,
        test: Sequence[Chat],
        *,
        vectors: int = 10,
        seed: int = 0,
    ) -> np.ndarray:
        """Tune `vectors` input vectors for one epoch, and give P(hate) for the `test` chats.

        The model's own weights stay frozen.
        """

        def compute(backbone: Any) -> Arrays:
            from hatelib.culture.decoder import Decoder, tune

            answers = list(map(self.answer_token, prompt.answers))
            seen, unseen = (list(map(self.encode, chats)) for chats in (train, test))
            return {"scores": tune(Decoder(backbone, vectors), answers, seen, labels, seed)(unseen)}

        data = (prompt, train, labels, test, vectors, seed)
        return self._stored("soft_prompts", data, "A soft prompt", compute)["scores"]
