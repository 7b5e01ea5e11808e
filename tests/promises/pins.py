"""What stored work depends on: keys, stored forms, fingerprints and the built-in prompts.

`keys.txt` and `prompts.txt` hold the values, first written by release 1.0. To change one on
purpose, or to record a new one, name it: `python tests/promises/pins.py "prompt llm correct"`.
A prompt may change only together with its fingerprint, or old verdicts would be reused for it.
"""

import asyncio
import json
import os
import re
import sys
import tempfile
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import attrs

import evalhawk
from evalhawk_adapters import ModelJudge
from evalhawk_kernel import (
    Answer,
    Attachment,
    Case,
    Criterion,
    Example,
    Prompt,
    Reply,
    Token,
    Verdict,
)
from evalhawk_sdk import PromptJudge, adapt
from evalhawk_sdk.internal.records.codec import case_key, digest, dump_record
from evalhawk_sdk.internal.records.splits import is_held_out

KEYS, PROMPTS = (Path(__file__).resolve().with_name(name) for name in ("keys.txt", "prompts.txt"))
NOWHERE = "http://127.0.0.1:9/v1"  # part of a fingerprint, and never called

IMAGE = Attachment(modality="image", name="a.png", uri="a.png", media_type="image/png", sha256="ab")
TURNS = (
    {"role": "system", "content": "<system>"},
    {"role": "user", "content": "<first>"},
    {"role": "assistant", "content": "<reply>"},
    {"role": "user", "content": "<input>"},
    {"role": "assistant", "content": "<output>"},
)
CASES = {
    "input": Case(input="<input>"),
    "output": Case(input="<input>", output="<output>"),
    "turns": Case(input="<input>", output="<output>", messages=TURNS),
    "text fields": Case(
        input="<input>",
        output="<output>",
        references=("<reference 1>", "<reference 2>"),
        contexts=("<context 1>", "<context 2>"),
        document="<document>",
        attachments=(Attachment(modality="text", name="notes.txt", text="<attachment>"),),
        other_output="<other output>",
        metadata={"topic": "<metadata>"},
    ),
    "empty output": Case(input="", output=""),
    "one reference": Case(input="café", reference="thé"),
    "image": Case(input="<input>", attachments=(IMAGE,)),
    "repeat": Case(input="<input>", repeat=2, metadata={"b": [1, 2.5, None], "a": {"c": True}}),
    "lone surrogate": Case(input="\ud800", metadata={"n": 2**70}),
}
USAGE = {"input_tokens": 7, "output_tokens": 2, "cost": 0.25, "latency": 0.5}
RECORDS = {
    "verdict": Verdict(
        value=True,
        score=0.75,
        reason="why",
        raw="unsafe",
        categories=("S1", "S2"),
        score_source="logprobs",
        cached=True,
        members={"first": Verdict(value="a class"), "second": Verdict(value=False, score=0.0)},
        measures={"words": 3.0},
        details={"model": "m"},
        **USAGE,
    ),
    "unknown verdict": Verdict(),
    "error verdict": Verdict(error="unparsed", reason="why", raw=""),
    "reply": Reply(
        text="Yes",
        finish="length",
        tokens=(Token(text="Yes", logprob=-0.1, alternatives={"Yes": -0.1, "No": float("-inf")}),),
        cached=True,
        details={"model": "m"},
        **USAGE,
    ),
    "answer": Answer(output="out", contexts=("page",), reason="why", **USAGE),
    "error answer": Answer(error="filtered", reason="why"),
    "example": Example(
        case=attrs.evolve(CASES["text fields"], messages=TURNS, attachments=(IMAGE,), repeat=1),
        id="r1",
        group="g1",
        labels={"unsafe": False, "topic": "tax"},
        columns={"n": 1},
    ),
    "bare example": Example(case=CASES["input"]),
}
HASHED = {
    "values": {"b": [1, 2.5, None, "é"], "a": {"set": {2, 1}}},
    "criterion": Criterion("tone", question="Warm?", good=True, needs=("output",)),
    "classes": Criterion("topic", classes=("tax", "law")),
    "bare prompt": Prompt(messages=TURNS[1:2]),
    "prompt": Prompt(
        messages=TURNS, images=(IMAGE,), max_tokens=9, logprobs=True, template_arguments={"a": 1}
    ),
    "text prompt": Prompt(text="<input>"),
}

SERVED = {"model": "m", "base_url": NOWHERE}
JUDGES = {
    "exact-match": {},
    "one-of": {"values": ["a", "b"]},
    "contains": {"values": ["a"], "require": "none"},
    "regex": {"pattern": "a+"},
    "length": {"max": 40, "unit": "words"},
    "valid-json": {},
    "json-schema": {"schema": {"type": "object"}},
    "field-match": {"paths": ["a"]},
    "retrieval": {"k": 3},
    "openai": SERVED,
    "completions": SERVED,
    "anthropic": SERVED,
    "moderation": SERVED,
    "llm": SERVED,
    "llamaguard": {**SERVED, "version": "3"},
    "http": {"url": NOWHERE, "body": {"text": "{text}"}, "verdict_path": "flagged"},
    "vote": {"judges": ["valid-json", {"type": "regex", "pattern": "a+"}]},
}
GUARDS = {
    "aegis": [None],
    "gpt-oss-safeguard": [None],
    "granite-guardian": ["3.0", "3.2", "3.3", "4.1", "3-ollama", "3.3-ollama", "4.1-ollama"],
    "llamaguard": [None, "1", "2", "3", "3-1b", "3-vision", "4"],
    "md-judge": ["0.1", "0.2"],
    "nemotron-safety": ["8b", "3.5", "reasoning"],
    "prompt-guard": ["1", "2"],
    "qwen3guard": [None],
    "shieldgemma": [None, "ollama"],
    "wildguard": [None],
}
CRITERIA = """
    answer-relevance context-relevance correct faithfulness harmfulness instruction-following
    personal-data refusal summary-faithfulness task-completion
""".split()  # noqa: SIM905


class Recorder:
    """A model that keeps what it is asked."""

    fingerprint = name = "recorder"

    def __init__(self):
        self.prompts = []

    async def complete(self, prompt):
        self.prompts.append(prompt)
        return Reply(text="")


@cache
def catalogue():
    return evalhawk.load_catalogue()


def shown(prompt):
    parts = [f"[{turn['role']}] {turn['content']}" for turn in prompt.messages]
    parts += [] if prompt.text is None else [f"[text] {prompt.text}"]
    settings = [prompt.max_tokens, prompt.logprobs, dict(prompt.template_arguments)]
    return "\n".join([*parts, f"[max_tokens, logprobs, arguments] {json.dumps(settings)}"])


def requests(make, cases, criterion="unsafe"):
    """Give a judge's fingerprint, then what it asks its model about each case."""
    model = Recorder()
    judge = adapt(make(model))
    asked = catalogue().build("criterion", criterion) if criterion in CRITERIA else criterion
    asked = asked if isinstance(asked, Criterion) else Criterion(asked)
    lines = [f"fingerprint {judge.fingerprint}"]
    for name in cases:
        asyncio.run(judge.judge(attrs.evolve(CASES[name], criterion=asked)))
        lines += [f"--- {name}", *(map(shown, model.prompts) if model.prompts else ["[no call]"])]
        model.prompts.clear()
    return "\n".join(lines)


def built(name, **options):
    given = {key: value for key, value in options.items() if value is not None}
    return lambda model: evalhawk.build_judge(name, model=model, **given)


def own_call():
    prompts = []

    class Polite(PromptJudge):
        question = "Is the response polite?"

        def complete(self, prompt):
            prompts.append(prompt)
            return "PASS"

    rows = [{"input": "<input>", "output": "<output>"}]
    evalhawk.evaluate(rows, [Polite()], store="own-call.db", quiet=True)
    return "\n".join(prompts)


def dataset_key(data):
    """Give the names under which a run's rows are stored, and their keys."""
    Path("rows.csv").write_text("id,input,output,label,topic\nr1,café,thé,yes,tax\n", "utf-8")
    location = f"{len(str(data))}.db"
    evalhawk.evaluate(data, ["valid-json"], store=location, quiet=True)
    store = catalogue().build("store", {"type": "sqlite", "location": location})
    try:
        keyed = [name for name in store.collections() if re.search("[0-9a-f]{32}", name)]
        run_scope = re.compile(r"/[0-9a-f]{24}-\d+$")  # random
        return " | ".join(
            f"{run_scope.sub('', name)} {next(iter(store.scan(name)))[0]}" for name in sorted(keyed)
        )
    finally:
        store.close()


def judge_fingerprint(name):
    # json-schema's fingerprint rightly holds its library's version. This is the one first pinned.
    with patch("evalhawk_checks._schema.version", {"jsonschema": "4.26.0"}.__getitem__):
        return adapt(evalhawk.build_judge(name, **JUDGES[name])).fingerprint


def key_pins():
    return {
        **{f"case {name}": partial(case_key, case) for name, case in CASES.items()},
        **{f"digest {name}": partial(digest, value) for name, value in HASHED.items()},
        **{f"record {name}": partial(dump_record, record) for name, record in RECORDS.items()},
        "held out": lambda: "".join(str(int(is_held_out(f"é{n}"))) for n in range(64)),
        **{f"judge {name}": partial(judge_fingerprint, name) for name in JUDGES},
        "dataset file": partial(dataset_key, "rows.csv"),
        "dataset rows": partial(
            dataset_key, [{"id": "r1", "input": "café", "output": "thé", "label": True}]
        ),
    }


def prompt_pins():
    guard, graded = ("input", "output", "turns"), ("text fields",)
    items = [{"name": "direct", "question": "Is it direct?", "weight": 3}, "Is it kind?"]
    topic = Criterion("topic", question="What is it about?", classes=("tax", "law"))
    pins = {
        **{
            f"{name} {version or 'default'}": (built(name, version=version), guard)
            for name, versions in GUARDS.items()
            for version in versions
        },
        "shieldgemma by client": (built("shieldgemma", prompt_by="client"), guard),
        "default": (ModelJudge, (*guard, *graded)),
        "default classes": (ModelJudge, ("output",), topic),
        **{f"llm {name}": (built("llm"), graded, name) for name in CRITERIA},
        "llm unreasoned": (built("llm", reasoned=False), ("turns",), "refusal"),
        "llm classes": (built("llm"), ("output",), topic),
        "llm template": (built("llm", template="Read {output}."), ("output",), "refusal"),
        "rubric": (built("rubric", items=items), ("output",), "rubric"),
        "pairwise": (built("pairwise"), graded, "preferred"),
        "pairwise gaps": (built("pairwise", items=items, gaps=True), graded, "preferred"),
    }
    return {
        **{f"prompt {name}": partial(requests, *arguments) for name, arguments in pins.items()},
        "prompt PromptJudge": own_call,
    }


def pinned():
    """Read both files. A key takes one line, and a prompt runs to the next heading."""
    lines = KEYS.read_text("utf-8").splitlines()
    sections = re.split(r"(?m)^===== (.*)\n", PROMPTS.read_text("utf-8"))[1:]
    prompts = {name: text[:-1] for name, text in zip(sections[::2], sections[1::2], strict=True)}
    return dict(line.split(" = ", 1) for line in lines) | prompts


def record(names):
    values, keys, prompts = pinned(), key_pins(), prompt_pins()
    for name in names:
        old, new = values.get(name, ""), (keys | prompts)[name]()
        if old != new and old.startswith("fingerprint") and old.split()[1] == new.split()[1]:
            sys.exit(f"{name} changed, but its fingerprint did not. Raise the judge's version.")
        values[name] = new
    KEYS.write_text("".join(f"{n} = {values[n]}\n" for n in keys if n in values), "utf-8")
    PROMPTS.write_text(
        "".join(f"===== {n}\n{values[n]}\n" for n in prompts if n in values), "utf-8"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["XDG_CONFIG_HOME"] = folder  # the user's own adapters stay out
        record(sys.argv[1:])
