"""A client for any OpenAI-compatible chat endpoint. Nothing is sent unless one is constructed."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import requests

from hatelib.culture.prompts import Chat
from hatelib.errors import HatelibError
from hatelib.profiles import require
from hatelib.progress import progress
from hatelib.runs.store import RunStore

KEY_VARIABLE = "HATELIB_API_KEY"
_RETRY = (408, 409, 429, 500, 502, 503, 504)
_LONGEST_WAIT = 60


@dataclass(frozen=True)
class Endpoint:
    """`url` is the part before /chat/completions. Replies are stored and never asked twice."""

    url: str
    model: str
    store: RunStore
    attempts: int = 5
    wait: float = 1.0
    timeout: float = 120.0

    def __post_init__(self) -> None:
        require(
            urlsplit(self.url).scheme in ("http", "https"),
            "endpoint",
            self.url,
            "an http or https URL",
        )
        require(
            bool(self.model),
            "endpoint_model",
            self.model,
            "the name of one of the endpoint's models",
        )

    def replies(self, chats: Sequence[Chat]) -> list[str]:
        """A reply to each chat."""
        return [
            str(
                self.store.arrays(
                    "replies", (self.url, self.model, chat), partial(self._ask, chat)
                )["reply"]
            )
            for chat in progress(chats, f"Asking {self.model}")
        ]

    def _ask(self, chat: Chat) -> dict[str, Any]:
        key = os.environ.get(KEY_VARIABLE, "").strip()
        for attempt in range(1, self.attempts + 1):
            pause = self.wait * 2 ** (attempt - 1)
            try:
                response = requests.post(
                    f"{self.url.rstrip('/')}/chat/completions",
                    json={"model": self.model, "messages": chat},
                    headers={"Authorization": f"Bearer {key}"} if key else {},
                    timeout=self.timeout,
                    allow_redirects=False,  # The posts go to the address given and no other.
                )
            except requests.RequestException as error:
                problem = type(error).__name__
            else:
                if response.status_code not in _RETRY:
                    return {"reply": self._content(response)}
                problem, asked = (
                    f"HTTP {response.status_code}",
                    response.headers.get("Retry-After", ""),
                )
                pause = float(asked) if asked.isdigit() else pause
            if attempt < self.attempts:
                time.sleep(min(pause, _LONGEST_WAIT))
        raise HatelibError(
            f"{self.url} failed {self.attempts} times, last with {problem}. Check that it is up "
            "and run again: the replies so far are kept."
        )

    def _content(self, response: requests.Response) -> str:
        if response.status_code == 400 and "content_filter" in response.text:
            return ""  # A refusal to read the post is a reply with no answer.
        if response.status_code != 200:
            remedy = (
                f"Set {KEY_VARIABLE} to a valid key"
                if response.status_code in (401, 403)
                else "Check endpoint and endpoint_model"
            )
            raise HatelibError(f"{self.url} answered HTTP {response.status_code}. {remedy}.")
        try:
            return str(response.json()["choices"][0]["message"].get("content") or "")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise HatelibError(
                f"{self.url} did not answer with a chat completion. Give the address that comes "
                "before /chat/completions, which often ends in /v1."
            ) from None
