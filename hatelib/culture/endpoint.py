"""A client for any OpenAI-compatible chat endpoint. Nothing is sent unless one is constructed."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from hatelib.culture.prompts import Chat
from hatelib.errors import HatelibError
from hatelib.profiles import require
from hatelib.progress import notice, progress
from hatelib.runs.store import RunStore

KEY_VARIABLE = "HATELIB_API_KEY"
_RETRY = (408, 409, 429, 500, 502, 503, 504)
_LONGEST_WAIT = 60
_REFUSALS = ("content_filter", "invalid_prompt")


class _Refused(Exception):
    """The server would not read one post."""


def _reason(response: requests.Response) -> str:
    """What the server says went wrong, on one line and without the key."""
    try:
        said = str(response.json()["error"]["message"])
    except (ValueError, LookupError, TypeError):
        said = response.text
    if key := os.environ.get(KEY_VARIABLE, "").strip():
        said = said.replace(key, "[the key]")
    return repr(" ".join(said.split())[:300])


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
        """A reply to each chat. A refusal to read one is "", and is asked again next time."""
        retry = Retry(
            self.attempts - 1,
            allowed_methods=None,
            status_forcelist=_RETRY,
            raise_on_status=False,
            backoff_factor=self.wait,
            backoff_max=_LONGEST_WAIT,
            retry_after_max=_LONGEST_WAIT,
        )
        replies, refusals = [], []
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=retry))
            for chat in progress(chats, f"Asking {self.model}"):
                path = self.store.path("replies", (self.url, self.model, chat))
                try:
                    reply = self.store.arrays(path, partial(self._ask, session, chat))["reply"]
                    replies.append(str(reply))
                except _Refused as refusal:
                    replies.append("")
                    refusals.append(refusal)
        if refusals:
            notice(f"{self.model} refused {len(refusals)} post(s), the first with {refusals[0]}.")
        return replies

    def _ask(self, session: requests.Session, chat: Chat) -> dict[str, Any]:
        key = os.environ.get(KEY_VARIABLE, "").strip()
        try:
            response = session.post(
                f"{self.url.rstrip('/')}/chat/completions",
                json={"model": self.model, "messages": chat},
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=self.timeout,
                allow_redirects=False,  # The posts go to the address given and no other.
            )
        except requests.RequestException as error:
            raise self._gave_up(type(error).__name__) from None
        status = response.status_code
        if status in _RETRY:
            raise self._gave_up(f"HTTP {status}, {_reason(response)}")
        if status == 400 and any(code in response.text for code in _REFUSALS):
            raise _Refused(_reason(response))
        if status != 200:
            remedy = (
                f"Set {KEY_VARIABLE} to a valid key"
                if status in (401, 403)
                else "Check endpoint and endpoint_model"
            )
            raise HatelibError(f"{self.url} answered HTTP {status}, {_reason(response)}. {remedy}.")
        return {"reply": self._content(response)}

    def _gave_up(self, problem: str) -> HatelibError:
        return HatelibError(
            f"{self.url} failed {self.attempts} times, last with {problem}. Check that it is up "
            "and run again: the replies so far are kept."
        )

    def _content(self, response: requests.Response) -> str:
        # Some servers report an error under status 200, even beside an empty completion.
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            body = response.json()
            choice = body["choices"][0]
            if not (
                body.get("error") or choice.get("error") or choice.get("finish_reason") == "error"
            ):
                return str(choice["message"].get("content") or "")
        raise HatelibError(
            f"{self.url} answered {_reason(response)}, which is not a chat completion. Run again, "
            "or give the address that comes before /chat/completions, which often ends in /v1."
        )
