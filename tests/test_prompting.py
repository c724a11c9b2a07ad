import json
import time
from email.utils import formatdate

import numpy as np
import pandas as pd
import pytest

from hatelib import HatelibError
from hatelib.culture.endpoint import Endpoint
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


def error(status, code, message, *headers):
    return status, json.dumps({"error": {"code": code, "message": message}}).encode(), *headers


@pytest.mark.parametrize("code", ["invalid_prompt", "content_filter"])
def test_a_refusal_costs_one_post_and_is_not_stored(server, endpoint, capsys, code):
    other = [{"role": "user", "content": "bye"}]
    server.replies += [error(400, code, "Against policy"), completion("No"), completion("Yes")]
    assert endpoint.replies([CHAT, other]) == ["", "No"]
    assert "refused 1 post(s), the first with 'Against policy'" in capsys.readouterr().err
    assert endpoint.replies([CHAT, other]) == ["Yes", "No"]


@pytest.mark.parametrize(
    "reply",
    [
        error(404, "", "No such model for made-up-key"),
        error(200, "", "No such model for made-up-key"),
        (
            200,
            b'{"choices": [{"message": {}}], '
            b'"error": {"message": "No such model for made-up-key"}}',
        ),
    ],
)
def test_an_error_gives_the_servers_reason_and_is_not_stored(server, endpoint, monkeypatch, reply):
    monkeypatch.setenv("HATELIB_API_KEY", "made-up-key")
    server.replies += [reply, completion("Yes")]
    with pytest.raises(HatelibError, match=r"No such model for \[the key\]"):
        endpoint.replies([CHAT])
    assert endpoint.replies([CHAT]) == ["Yes"]


@pytest.mark.parametrize(("ahead", "least", "most"), [(30, 20, 31), (4000, 60, 60)])
def test_retry_after_may_be_a_date(server, endpoint, monkeypatch, ahead, least, most):
    waits = []
    monkeypatch.setattr("urllib3.util.retry.time.sleep", waits.append)
    date = formatdate(time.time() + ahead, usegmt=True)
    server.replies += [error(429, "", "Slow down", ("Retry-After", date)), completion("No")]
    assert endpoint.replies([CHAT]) == ["No"]
    assert least <= max(waits) <= most
