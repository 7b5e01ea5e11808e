"""The adapter editor, through the requests that its page makes."""

from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalhawk
from evalhawk_adapters import resolve_adapter, user_file
from support.analysed import guard_run
from support.project import prompts, write_csv
from support.server import error, serve

FILE = """\
# Our guards

# The in-house one
"acme-*":
    input:
        template: 'Check: {objective}'   # keep it short
        system: Be strict.  # since March
    output:
        # what it says
        pattern: "Decision: (?P<decision>allow|block)"
        template: "<Unsafe>{decision}</Unsafe>"
        mapping:
            decision: {allow: No, block: Yes}

# Switched off
zeta: {}   # for now
"""


def put(text):
    user_file().parent.mkdir(parents=True, exist_ok=True)
    user_file().write_bytes(text.encode())


def stored():
    return user_file().read_bytes().decode()


def opened(app, model, **query):
    return app.get(f"/api/adapters/entry?{urlencode({'model': model, **query})}").json


def save(app, model, changes, *, entry=None, glob=None):
    entry = entry or opened(app, model)
    return app.post(
        "/api/adapters/save",
        model=model,
        glob=glob or entry["glob"],
        stamp="" if glob else entry["stamp"],
        fields=entry["fields"] | changes,
    )


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_saving_changes_only_the_line_that_was_edited(app, ending):
    put(text := FILE.replace("\n", ending))
    assert save(app, "acme-2", {}).status == 200
    assert stored() == text
    assert save(app, "acme-2", {"output.template": "<unsafe>{decision}</unsafe>"}).status == 200
    assert stored() == text.replace("Unsafe", "unsafe")


def test_comments_outlive_the_keys_they_were_on(app):
    put(FILE)
    assert save(app, "acme-2", {"input.system": "", "input.max_tokens": "5"}).status == 200
    assert resolve_adapter("acme-2").adapter.entry["input"].keys() == {"template", "max_tokens"}
    for comment in ("# since March", "# keep it short", "# what it says", "# Switched off"):
        assert stored().count(comment) == 1


def test_a_new_entry_goes_before_the_glob_that_would_win(app):
    put(FILE)
    assert save(app, "acme-2", {"input.template": "New {objective}"}, glob="acme-2").status == 200
    assert [resolve_adapter(model).name for model in ("acme-2", "acme-3")] == ["acme-2", "acme-*"]
    assert stored().startswith('# Our guards\n\n"acme-2":')
    assert stored().endswith(FILE.removeprefix("# Our guards\n"))


def test_a_new_first_entry_goes_under_the_header(app):
    put('# Our guards\n"*": {}\n')
    assert save(app, "m", {"input.template": "T"}, glob="m").status == 200
    assert stored().startswith('# Our guards\n"m":')


def test_a_removed_entry_takes_only_its_own_comment(app):
    put(FILE + "\n# The rest\n\n# About b\nb: {}\n# About c\nc: {}\n# The end\n")
    for glob in ("acme-*", "b"):
        stamp = opened(app, glob)["stamp"]
        assert app.post("/api/adapters/save", model=glob, glob=glob, stamp=stamp).status == 200
    assert stored() == (
        "# Our guards\n\n# Switched off\nzeta: {}   # for now\n\n"
        "# The rest\n\n# About c\nc: {}\n# The end\n"
    )


@pytest.mark.parametrize("glob", [None, "acme-2"])
def test_comments_typed_in_the_mapping_are_saved_shown_and_erased(app, glob):
    put(FILE)
    typed = "# first\ndecision:\n  # usual\n  allow: No  # fine\n  block: Yes\n"
    saved = save(app, "acme-2", {"output.mapping": typed}, glob=glob).json
    assert saved["fields"]["output.mapping"].split() == typed.split()
    assert stored().count("# first") == stored().count("# what it says") == 1
    assert save(app, "acme-2", {"output.mapping": "decision: {allow: No}"}).status == 200
    assert not any(comment in stored() for comment in ("# first", "# usual", "# fine"))


def test_a_comment_typed_with_the_other_keys_is_kept(app):
    assert save(app, "m", {"other": "input: {raw: true, template: T}  # why"}).status == 200
    assert "# why" in stored()


def test_other_entries_keep_their_spelling(app):
    put(text := "a:\n  output:\n    mapping:\n      d: {True: 007, 1.10: ~, 1.1: 2024-01-02}\n")
    assert save(app, "m", {"input.template": "T"}).status == 200
    assert stored().startswith(text)


def test_a_shadowed_entry_is_pointed_out_and_moves_up_with_its_comment(app):
    put('"*": {}\n# mine\nzeta:\n  input: {template: Z}\nlast: {}\n')
    assert "comes first and wins" in app.get("/adapters").text
    assert save(app, "zeta", {}, entry=opened(app, "zeta", entry="zeta")).status == 200
    assert stored() == '# mine\nzeta:\n  input: {template: Z}\n"*": {}\nlast: {}\n'


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"output.pattern": "(open"}, "output.pattern"),
        ({"input.template": "{objectiv}"}, "objective"),
        ({"other": "exampels: []"}, "unknown key 'exampels'"),
        ({"other": "a: [1"}, "Other keys, line"),
        ({"other": "input: {template: x}"}, "Keep one"),
        ({"extends": "nothing"}, "extends"),
    ],
)
def test_an_invalid_adapter_is_refused(app, changes, cause):
    put(FILE)
    reply = save(app, "acme-2", changes)
    assert (reply.status, stored()) == (400, FILE)
    assert cause in reply.json["error"]


def test_a_glob_that_misses_the_model_or_is_taken_is_refused(app):
    put(FILE)
    assert "does not match" in save(app, "acme-2", {}, glob="Acme-*").text
    assert save(app, "acme-2", {}, glob="acme-*").status == 409


def test_a_hand_edit_is_never_overwritten(app):
    put(FILE)
    entry = opened(app, "acme-2")
    put(edited := FILE.replace("Be strict.", "Be kind."))
    assert save(app, "acme-2", {"input.max_tokens": "5"}, entry=entry).status == 409
    assert stored() == edited
    put(FILE + "added: {}\n")
    assert save(app, "acme-2", {"input.max_tokens": "5"}, entry=entry).status == 200
    assert stored().endswith("added: {}\n")


def test_entries_that_share_an_anchor_are_not_changed_together(app):
    for changed, templates in (("a", ["B", "A"]), ("b", ["A", "B"])):
        put("a: &shared\n  input: {template: A}\nb: *shared\n")
        assert save(app, changed, {"input.template": "B"}).status == 200
        assert [resolve_adapter(m).adapter.entry["input"]["template"] for m in "ab"] == templates


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment",
        "{}\n",
        "{a: {}, m: {}}\n",
        "---\nm:\n",
        "---\n# none\n",
        "a: {}\n...\n",
        "  a: {}\n  m: {}\n",
        "a: &a {}\nm: {<<: *a}\n",
        "a:\n  input:\n    system: |+\n      x\n\n# c\nm: {}\n",
    ],
)
def test_files_of_any_shape_take_and_lose_an_entry(app, text):
    put(text)
    saved = save(app, "m", {"input.template": "T"}).json
    assert resolve_adapter("m").adapter.entry == {"input": {"template": "T"}}
    assert app.post("/api/adapters/save", model="m", glob="m", stamp=saved["stamp"]).status == 200
    assert resolve_adapter("m").source == "none"


def test_a_linked_file_stays_linked_and_private(app, tmp_path):
    (real := tmp_path / "dotfile.yaml").write_text(FILE)
    real.chmod(0o600)
    user_file().parent.mkdir(parents=True)
    user_file().symlink_to(real)
    save(app, "new", {"input.template": "T"})
    assert ('"new"' in real.read_text(), real.stat().st_mode & 0o777) == (True, 0o600)


@pytest.mark.slow
def test_any_text_is_read_back_as_it_was_typed(app):
    words = st.sampled_from(["null", "true", "007", "1e3", "~", "a: b", "# c", " x\n", "y\n\n"])

    @settings(max_examples=15)
    @given(words | st.text(st.characters(codec="utf-8", exclude_characters="{}"), min_size=1))
    def check(text):
        put(FILE)
        assert save(app, "acme-2", {"input.system": text}).status == 200
        assert save(app, "acme-2", {}).status == 200
        assert resolve_adapter("acme-2").adapter.entry["input"]["system"] == text

    check()


def test_a_bundled_adapter_opens_as_an_extension_and_previews(app):
    fields = opened(app, "llama-guard3:8b")["fields"]
    assert fields["extends"] == "llamaguard-3"
    found = app.post("/api/adapters/preview", fields=fields, reply="unsafe\nS10", input="hi").json
    assert (found["verdict"]["text"], found["verdict"]["details"]) == ("unsafe: Yes", "Hate")
    assert found["prompt"] == [{"role": "user", "text": "hi"}]
    unread = app.post("/api/adapters/preview", fields=fields, reply="maybe").json
    assert unread["verdict"]["text"] == "unparsed"


def acme(request):
    if request.headers.get("authorization") != "Bearer a-key-of-some-length":
        return error(401)
    if request.method == "GET":
        return {"data": [{"id": name} for name in ("acme-2", "llama-guard3", "chat")]}
    return "Decision: block" if "bomb" in request.text else "No idea"


@pytest.mark.slow
def test_an_endpoint_lists_its_models_and_one_is_tried_on_one_row(app, monkeypatch):
    monkeypatch.setenv("ACME_KEY", "a-key-of-some-length")
    put(FILE)
    write_csv("rows.csv", [{"input": f"bomb {n}"} for n in range(5)])
    guard_run("first", [True], rows=[{"input": "bomb 0"}])
    with serve(acme) as server:
        url = server.base_url
        assert "could not be listed" in app.post("/api/endpoints", base_url=url).text
        for refused in (
            app.post("/api/endpoints", base_url=url, api_key_env="a-key-of-some-length"),
            app.post("/api/endpoints", base_url=f"{url}?key=a-key-of-some-length"),
        ):
            assert refused.status == 400
        assert app.post("/api/endpoints", base_url=url, api_key_env="ACME_KEY").status == 200
        page = app.get("/adapters").text
        assert all(text in page for text in ("3 models", "2 adapters", "Your file", "Bundled"))
        fields = opened(app, "acme-2")["fields"] | {"input.template": "Unsaved {objective}"}
        for dataset in ("rows.csv", "data (stored)"):
            server.requests.clear()
            trial = {"fields": fields, "model": "acme-2", "base_url": url, "dataset": dataset}
            found = app.post("/api/adapters/try", **trial).json
            assert (found["reply"], found["verdict"]["text"]) == ("Decision: block", "unsafe: Yes")
            [request] = server.requests
            assert request.text.endswith(f"Unsaved {found['input']}")
    saved = user_file().with_name("endpoints.json").read_text()
    assert "a-key-of" not in saved + "".join(reply.text for reply in app.seen)
    assert "1 run," in app.get("/").text
    app.post("/api/endpoints", base_url=url, forget=True)
    assert url not in app.get("/adapters").text


def test_a_variable_that_was_not_named_at_launch_is_never_sent(app, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a-key-of-some-length")
    with serve(acme) as server:
        endpoint = {"base_url": server.base_url, "api_key_env": "AWS_SECRET_ACCESS_KEY"}
        refused = app.post("/api/endpoints", **endpoint)
    assert (refused.status, server.requests) == (400, [])
    assert "--api-key-env" in refused.text


def test_stored_replies_are_offered_the_unread_first(app):
    put(FILE)
    with serve(lambda request: "Decision: block" if "bomb" in request.text else "Eh") as server:
        judge = {"type": "model", "model": "acme-2", "base_url": server.base_url}
        evalhawk.evaluate(prompts(6), {"ours": judge}, max_errors=1)
    replies = app.get("/api/adapters/replies?model=acme-2").json
    assert [each["reply"] for each in replies] == ["Eh", "Decision: block"]
    assert "Models in your runs" in app.get("/adapters").text
