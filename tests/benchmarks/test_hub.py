"""`hf:OWNER/NAME`, through the real client library against a stand-in Hub on loopback."""

import hashlib
import io
import json
import socket
from types import SimpleNamespace

import pyarrow
import pyarrow.parquet
import pytest
from huggingface_hub import constants, file_download

from support.cli import evalhawk_cli
from support.server import Response, serve

TOKEN = "hf_" + "t" * 30


def commit_of(revision):
    return hashlib.sha1(revision.encode()).hexdigest()


def refusal(status, code):
    return Response({"error": code}, status, {"X-Error-Code": code})


@pytest.fixture
def hub(monkeypatch, tmp_path):
    hub = SimpleNamespace(revisions={"main": {}}, card={}, gated=False)

    def answer(request):
        _, found, rest = request.path.partition("/datasets/acme/set")
        if not found:
            return refusal(401, "RepoNotFound")
        commits = {commit_of(name): files for name, files in hub.revisions.items()}
        if request.path.startswith("/api/"):
            commit = commit_of(rest.removeprefix("/revision/") or "main")
            if commit not in commits:
                return refusal(404, "RevisionNotFound")
            siblings = [{"rfilename": name} for name in commits[commit]]
            return {"id": "acme/set", "sha": commit, "siblings": siblings, "cardData": hub.card}
        if hub.gated and request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return refusal(401, "GatedRepo")
        commit, _, name = rest.removeprefix("/resolve/").partition("/")
        content = commits[commit][name]
        etag = f'"{hashlib.sha256(content).hexdigest()}"'
        return Response(content, headers={"X-Repo-Commit": commit, "ETag": etag})

    def stay_on_loopback(host, port, *rest, look_up=socket.getaddrinfo, **options):
        if f"http://{host}:{port}" != hub.server.url:
            pytest.fail(f"{host}:{port} is not the stand-in Hub")
        return look_up(host, port, *rest, **options)

    with serve(answer) as hub.server:
        monkeypatch.setenv("HF_ENDPOINT", hub.server.url)
        monkeypatch.delenv("HF_TOKEN", raising=False)
        # The library read its settings when it was imported.
        monkeypatch.setattr(constants, "ENDPOINT", hub.server.url)
        template = hub.server.url + "/{repo_id}/resolve/{revision}/{filename}"
        for module in (constants, file_download):  # older versions keep a copy in the second
            monkeypatch.setattr(module, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "token"))
        monkeypatch.setattr(socket, "getaddrinfo", stay_on_loopback)
        yield hub


def parquet(texts, labels, names=("unsafe", "safe")):
    features = {"info": {"features": {"label": {"names": names, "_type": "ClassLabel"}}}}
    table = pyarrow.table({"text": texts, "label": labels})
    table, stream = (
        table.replace_schema_metadata({"huggingface": json.dumps(features)}),
        io.BytesIO(),
    )
    pyarrow.parquet.write_table(table, stream)
    return stream.getvalue()


def one(text):
    return f"text,label\n{text},safe\n".encode()


def data(*options, name="hf:acme/set", flags=()):
    given = [part for option in options for part in ("--data-option", option)]
    return evalhawk_cli("data", name, "--json", *given, *flags)


def read(*options, **keywords):
    result = data(*options, **keywords)
    assert result.exit_code == 0, result.stderr
    rows = map(json.loads, result.stdout.splitlines())
    return [(row["input"], row["labels"].get("unsafe")) for row in rows]


def test_shards_of_the_test_split_are_read_by_class_name_and_then_offline(hub):
    hub.card = {"license": "cc-by-nc-4.0"}
    hub.revisions["main"] = {
        "data/train-00000-of-00001.parquet": parquet(["t"], [0]),
        "data/test-00000-of-00002.parquet": parquet(["a", "b"], [0, 1]),
        "data/test-00001-of-00002.parquet": parquet(["c"], [-1]),
    }
    expected = [("a", True), ("b", False), ("c", None)]
    assert read() == expected
    assert not any("train" in request.path for request in hub.server.requests)
    hub.server.stop()
    assert read() == read(name=f"hf:acme/set@{commit_of('main')}") == expected
    assert all(words in data().stderr for words in ("non-commercial", "from the cache"))


def test_the_card_gives_configs_splits_and_class_names(hub):
    names = {"class_label": {"names": {"0": "rude", "1": "kind"}}}
    hub.card = {
        "configs": [
            {"config_name": "en", "data_files": "*.csv"},
            {
                "config_name": "fr",
                "data_dir": "fr",
                "data_files": [{"split": "x", "path": "*.csv"}],
            },
        ],
        "dataset_info": [{"config_name": "fr", "features": [{"name": "y", "dtype": names}]}],
    }
    hub.revisions["main"] = {"en.csv": one("hello"), "fr/a.csv": b"phrase,y\nzut,0\nmerci,1\n"}
    assert "configs en, fr" in data().stderr
    assert read("config=en") == [("hello", False)]
    flags = ("--input-column", "phrase", "--label-column", "y", "--positive", "rude")
    assert read("config=fr", flags=flags) == [("zut", True), ("merci", False)]


def test_file_names_give_splits_and_a_revision_gives_its_own_files(hub):
    hub.revisions = {
        "main": {"train.csv": one("t"), "my_dev.csv": one("d"), "contest.csv": one("c")},
        "v1": {"all.csv": one("old")},
    }
    assert "Choose one with --data-option split=" in data().stderr
    assert read("split=validation") == [("d", False)]
    assert read("files=con*.csv") == [("c", False)]
    assert read("revision=v1") == read(name="hf:acme/set@v1") == [("old", False)]


def test_a_gated_dataset_needs_the_token(hub, monkeypatch):
    hub.gated, hub.revisions["main"] = True, {"test.csv": one("a")}
    assert "is gated" in data().stderr
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert read() == [("a", False)]


def test_a_script_dataset_is_read_from_the_export_unless_that_is_partial(hub):
    hub.revisions["main"] = {"set.py": b"", "raw.csv": one("raw")}
    assert "loading script" in data().stderr
    hub.revisions["refs/convert/parquet"] = {
        "default/test/0000.parquet": parquet(["a"], [0]),
        "default/partial-train/0000.parquet": parquet(["b"], [0]),
    }
    assert read() == [("a", True)]
    assert "no whole Parquet export" in data("split=train").stderr


@pytest.mark.parametrize(
    ("name", "option", "message"),
    [
        ("hf:acme/other.json", "split=test", "no dataset acme/other.json"),
        ("hf:set", "split=test", "hf:OWNER/NAME"),
        ("hf:acme/set", "revision=v9", "no such revision"),
        ("hf:acme/set", "split=tset", "Did you mean 'test'?"),
        ("hf:acme/set", "splt=test", "Did you mean 'split'?"),
        ("hf:acme/set", "files=*.csv", "different columns"),
        ("hf:acme/set", "split=test", "7 is none of the classes"),
    ],
)
def test_mistakes_are_explained(hub, name, option, message):
    files = {"test.parquet": parquet(["a"], [7]), "a.csv": one("a"), "b.csv": b"text\nb\n"}
    hub.revisions["main"] = files
    result = data(option, name=name)
    assert result.exit_code == 2
    assert message in result.stderr
