import json

import numpy as np
import pandas as pd
import pytest

from hatelib import HatelibError
from hatelib.culture.endpoint import Endpoint
from hatelib.culture.language_model import Decoder, LanguageModel
from hatelib.culture.prompts import LETTER, YES_NO

CHAT = [{"role": "user", "content": "hello"}]


def completion(text):
    return 200, json.dumps({"choices": [{"message": {"content": text}}]}).encode()


@pytest.fixture
def endpoint(server, store):
    return Endpoint(f"{server.url}/v1/", "made-up", store, attempts=3, wait=0)


@pytest.mark.parametrize(
    ("prompt", "reply", "expected"),
    [
        (YES_NO, " Yes.", 1),
        (YES_NO, '"no"', 0),
        (YES_NO, "Not sure", None),
        (YES_NO, "", None),
        (LETTER, "a: Hate", 1),
        (LETTER, "Answer: B", 0),
        (LETTER, "As a model", None),
        (LETTER, "A post", None),
    ],
)
def test_parsing(prompt, reply, expected):
    np.testing.assert_equal(prompt.parse(reply), np.nan if expected is None else expected)


def test_a_prompt_holds_the_post_and_the_known_background():
    system, user = LETTER.messages("{braces} stay", pd.Series({"religion": "None", "age": None}))
    assert system["role"] == "system"
    assert "religion: None)" in user["content"]
    assert "POST: {braces} stay" in user["content"]


def test_replies_are_retried_and_stored_without_the_key(server, endpoint, store, monkeypatch):
    monkeypatch.setenv("HATELIB_API_KEY", "made-up-key")
    server.replies += [(429, b""), (503, b""), completion("Yes")]
    assert endpoint.replies([CHAT, CHAT]) == endpoint.replies([CHAT]) * 2 == ["Yes", "Yes"]
    path, headers, body = server.requests[-1]
    assert (len(server.requests), path) == (3, "/v1/chat/completions")
    assert headers["Authorization"] == "Bearer made-up-key"
    assert json.loads(body) == {"model": "made-up", "messages": CHAT}
    assert not any(b"made-up-key" in file.read_bytes() for file in store.folder.glob("*/*"))


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        ([(500, b"")] * 3, "failed 3 times"),
        ([(401, b"")], "HATELIB_API_KEY"),
        ([(200, b"<p>")], "chat completion"),
    ],
)
def test_failures_are_bounded_and_named(server, endpoint, replies, message):
    server.replies += replies
    with pytest.raises(HatelibError, match=message):
        endpoint.replies([CHAT])
    assert len(server.requests) == len(replies)


def test_a_local_reply_is_keras_hubs_likeliest_next_token(store):
    model, texts = (
        LanguageModel("tiny", store),
        ["one", "a much longer text than that", "two words"],
    )
    chats = [[{"role": "user", "content": text}] for text in texts]
    decoder = Decoder(model.backbone, 0)
    ours = model._map(decoder, decoder.next_token, chats)
    for text, logits in zip(texts, ours, strict=True):
        ids = np.array([model._tokeniser.encode(text)])
        states = model.backbone({"token_ids": ids, "padding_mask": np.ones_like(ids)})
        theirs = np.asarray(model.backbone.token_embedding(states, reverse=True))[0, -1]
        np.testing.assert_allclose(logits, theirs, atol=1e-4)


def test_a_soft_prompt_learns_while_the_model_stays_frozen(store):
    model = LanguageModel("tiny", store)
    chats = [
        [{"role": "user", "content": f"a text that is just long enough, number {n}"}]
        for n in range(120)
    ]
    before = model.backbone.get_weights()
    no, yes = (model.soft_prompt(YES_NO, chats, np.full(120, label), chats[:4]) for label in (0, 1))
    assert (yes > no + 0.1).all()
    assert all(map(np.array_equal, before, model.backbone.get_weights()))
