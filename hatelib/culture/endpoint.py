"""Asking any OpenAI-compatible chat endpoint. Nothing is sent unless one is constructed."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import openai

from hatelib.culture.prompts import Chat
from hatelib.errors import HatelibError
from hatelib.profiles import require
from hatelib.progress import notice, progress
from hatelib.runs.store import RunStore

KEY_VARIABLE = "HATELIB_API_KEY"
_REFUSALS = ("content_filter", "invalid_prompt")
_HEADERS = {"host", "accept", "content-type", "content-length", "user-agent"}
_THINKING = re.compile(r"^.*</think>|<think>.*", re.DOTALL)


def _key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


def _with_our_key_alone(request: Any) -> None:
    """The client adds headers from OPENAI_* variables, which were not meant for this server."""
    for name in set(request.headers) - _HEADERS:
        del request.headers[name]
    if _key():
        request.headers["Authorization"] = f"Bearer {_key()}"


def _quoted(said: str) -> str:
    """What the server said, on one line and without the key."""
    return repr(" ".join((said.replace(_key(), "[the key]") if _key() else said).split())[:300])


@dataclass(frozen=True)
class Endpoint:
    """`url` is the part before /chat/completions. Replies are stored and never asked twice."""

    url: str
    model: str
    store: RunStore
    attempts: int = 5
    timeout: float = 120.0

    def __post_init__(self) -> None:
        is_web = urlsplit(self.url).scheme in ("http", "https")
        require(is_web, "endpoint", self.url, "an http or https URL")
        require(bool(self.model), "endpoint_model", self.model, "one of the endpoint's models")

    def replies(self, chats: Sequence[Chat]) -> list[str]:
        """A reply to each chat. One that is refused or empty is "", and is asked for next time."""
        transport = openai.DefaultHttpxClient(
            follow_redirects=False,  # The posts go to the address given and no other.
            event_hooks={"request": [_with_our_key_alone]},
        )
        client = openai.OpenAI(
            base_url=self.url,
            api_key="set for each request",
            max_retries=self.attempts - 1,
            timeout=self.timeout,
            http_client=transport,
        )
        paths = [self.store.path("replies", (self.url, self.model, chat)) for chat in chats]
        distinct, replies = dict(zip(paths, chats, strict=True)), {}
        with client:
            for path in progress(list(distinct), f"Asking {self.model}"):
                stored = self.store.arrays(path, partial(self._ask, client, distinct[path]))
                replies[path] = _THINKING.sub("", str(stored["reply"])).strip()
                if not replies[path]:
                    path.unlink()
        if unanswered := list(replies.values()).count(""):
            notice(f"{self.model} refused {unanswered} post(s), or gave an empty reply.")
        return [replies[path] for path in paths]

    def _ask(self, client: openai.OpenAI, chat: Chat) -> dict[str, str]:
        question = {"model": self.model, "messages": chat}
        try:
            response = client.post("/chat/completions", cast_to=str, body=question)
        except openai.APIStatusError as error:
            status, said = error.status_code, error.response.text
            if status == 400 and any(code in said for code in _REFUSALS):
                return {"reply": ""}
            remedy = f"Set {KEY_VARIABLE}" if status in (401, 403) else "Check the endpoint"
            raise HatelibError(
                f"{self.url} answered HTTP {status} for {self.model}, {_quoted(said)}. {remedy} "
                "and run again: the replies so far are kept."
            ) from None
        except openai.APIConnectionError:
            raise HatelibError(
                f"{self.url} did not answer in {self.attempts} attempts. Check that it is up and "
                "run again: the replies so far are kept."
            ) from None
        return {"reply": self._content(response)}

    def _content(self, response: str) -> str:
        # Some servers report an error under status 200, even beside an empty completion.
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            body = json.loads(response)
            choice = body["choices"][0]
            failed = body.get("error") or choice.get("error")
            if not failed and choice.get("finish_reason") != "error":
                content = choice["message"].get("content") or ""
                if isinstance(content, str):
                    return content
                return "".join(part["text"] for part in content if part["type"] == "text")
        raise HatelibError(
            f"{self.url} answered {_quoted(response)}, which is not a chat completion. Run again, "
            "or give the address that comes before /chat/completions, which often ends in /v1."
        )
