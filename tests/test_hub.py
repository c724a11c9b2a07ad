"""Finding pretrained models, and checking for them before any training. The hub is a mock."""

import fnmatch
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import huggingface_hub
import pytest
from huggingface_hub import constants, errors

from hatelib import HatelibError
from hatelib.encoder import hub
from hatelib.encoder.checkpoint import open_checkpoint
from hatelib.execute.plan import make_plan
from hatelib.execute.preflight import check_models

ROOT = Path(__file__).parents[1]
SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
INDEX = "model.safetensors.index.json"


def fill(folder, *names, **config):
    for name in names:
        (folder / name).write_text(json.dumps({"weight_map": dict(enumerate(SHARDS))}))
    (folder / "config.json").write_text(json.dumps({"model_type": "bert", **config}))
    return str(folder)


@pytest.mark.parametrize("left", [SHARDS[:1], [SHARDS[1], INDEX], SHARDS])
def test_an_interrupted_download_is_finished_and_brings_the_chat_template(
    tmp_path, monkeypatch, left
):
    files = [*SHARDS, INDEX, "chat_template.jinja", "consolidated.safetensors", "pytorch_model.bin"]

    def download(model, revision, allow_patterns):
        return fill(
            tmp_path, *(name for each in allow_patterns for name in fnmatch.filter(files, each))
        )

    fill(tmp_path, "tokenizer.json", *left)
    with pytest.raises(HatelibError, match="lacks model"):
        hub.find_model(str(tmp_path))
    monkeypatch.setattr(
        huggingface_hub, "try_to_load_from_cache", lambda *_, **__: f"{tmp_path}/config.json"
    )
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert [(hub.fetch_model("made/up") / name).exists() for name in files] == [True] * 4 + [
        False
    ] * 2


def test_a_name_follows_the_hub_unless_it_is_pinned_or_the_hub_is_out_of_reach(tmp_path):
    commits = ["a" * 40]

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for header in (("X-Repo-Commit", commits[-1]), ("ETag", "e"), ("Content-Length", "2")):
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Hub) as served, pytest.MonkeyPatch.context() as patch:
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{served.server_port}"
        patch.setattr(constants, "ENDPOINT", url)
        patch.setattr(
            constants,
            "HUGGINGFACE_CO_URL_TEMPLATE",
            url + "/{repo_id}/resolve/{revision}/{filename}",
        )
        patch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        patch.setattr(constants, "HF_HUB_OFFLINE", False)
        try:
            assert hub.at_one_revision("made/up") == f"made/up@{commits[0]}"
            commits.append("b" * 40)
            assert hub.revision(hub.at_one_revision("made/up")) == commits[1]
            assert hub.revision(hub.at_one_revision(f"made/up@{commits[0]}")) == commits[0]
            assert hub.revision(hub.at_one_revision("unitary/toxic-bert")) not in commits
            assert hub.newer_than_pinned("unitary/toxic-bert") == commits[1]
        finally:
            served.shutdown()
            served.server_close()
        assert hub.at_one_revision("made/up") == f"made/up@{commits[1]}"
        assert hub.newer_than_pinned("unitary/toxic-bert") == ""


def test_relative_positions_are_refused(tmp_path):
    model = fill(tmp_path, "vocab.txt", "model.safetensors", position_embedding_type="relative_key")
    assert "relative_key" in hub.obstacle(model)
    with pytest.raises(HatelibError, match="positions are relative_key"):
        open_checkpoint(model)


def test_a_model_that_cannot_download_offers_the_demo(monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    with pytest.raises(HatelibError, match=r"made/up.*model\.safetensors.*make demo"):
        hub.fetch_model("made/up")


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Check the paper profile where Llama is gated, CLIP is refused and HateBERT is pickled."""

    def download(model, name, revision):
        if "Llama" in model:
            raise errors.GatedRepoError.__new__(errors.GatedRepoError)
        if "clip" in model:
            raise ConnectionError
        return f"{fill(tmp_path)}/{name}"

    def metadata(url):
        if "hateBERT" in url and "safetensors" in url:
            raise errors.EntryNotFoundError(url)

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", metadata)
    monkeypatch.setattr("hatelib.encoder.hub.importlib.util.find_spec", lambda name: None)
    monkeypatch.chdir(ROOT)
    return lambda **params: check_models(make_plan(ROOT, [], {"profile": "paper"}, params))


def test_every_model_that_cannot_be_had_is_named_with_its_setting(check):
    with pytest.raises(HatelibError) as raised:
        check()
    pickled, gated, refused = (line for line in str(raised.value).splitlines() if line[0] == "-")
    assert all(
        each in pickled for each in ("CPU build", "swap=HateBERT=FOLDER", "leave_out=HateBERT")
    )
    assert all(each in gated for each in ("hf auth login", "leave_out=LLama-2-7b-chat-hf"))
    assert "text_encoder=FOLDER" in refused


def test_those_settings_get_past_the_check(check):
    with pytest.raises(HatelibError, match="leave_out must be among HateBERT"):
        check(leave_out="Llama")
    with pytest.raises(HatelibError) as raised:
        check(swap="HateBERT=made/up", leave_out="LLama-2-7b-chat-hf")
    assert str(raised.value).count("\n- ") == 1
    assert check(text_encoder="tiny", language_model="tiny", leave_out="HateBERT") is None
