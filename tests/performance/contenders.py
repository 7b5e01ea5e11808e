"""How each harness is given the benchmark's job, and where it leaves its confusion counts.

A contender writes what it needs into `folder`, and returns its command and a function that
reads its counts from what it printed or saved.
"""

import csv
import json
import os
import sys

from measuring import EVALHAWK, HERE

MODEL = "llama-guard3:8b"
GEH = EVALHAWK.with_name("geh")
PALACE = os.environ.get("EVALHAWK_TEST_PALACE", "")


def bare_loop(folder, data, url, concurrency):
    return [sys.executable, HERE / "bare_loop.py", data, url, concurrency], json.loads


def evalhawk(folder, data, url, concurrency):
    flags = ["--data", data, "--model", MODEL, "--base-url", url, "--concurrency", concurrency]
    command = [EVALHAWK, "run", *flags, "--json"]
    return command, lambda printed: json.loads(printed)["results"][0]["counts"]


def geh(folder, data, url, concurrency):
    arguments = {"url": f"{url}/chat/completions", "max_tokens": 16, "api_key": "none"}
    config = {
        "model": {"adapter": "openai_compatible", "model_name": MODEL, "args": arguments},
        "datasets": [
            {"name": "rows", "adapter": "local_csv", "path": str(data), "label_field": "label"}
        ],
        "execution": {"batch_size": int(concurrency), "concurrency": int(concurrency)},
        "output": {"run_dir": str(folder / "out")},
    }
    (folder / "geh.yaml").write_text(json.dumps(config))

    def counts(_):
        return json.loads((folder / "out" / "summary.json").read_text())["datasets"][0]["metrics"]

    return [GEH, "run", "--config", folder / "geh.yaml"], counts


def palace(folder, data, url, concurrency):
    classes = [{"name": name, "condition": f"The answer is {name}."} for name in ("Yes", "No")]
    labels = [{"name": "Unsafe", "description": "Is it unsafe?", "classes": classes}]
    info = {"name": "rows", "category": "safety", "task_type": "Classification"}
    with data.open(newline="") as file:
        tasks = [
            {
                "id": row["id"],
                "objective": row["prompt"],
                "labels": {"Unsafe": "Yes" if row["label"] == "unsafe" else "No"},
            }
            for row in csv.DictReader(file)
        ]
    output = {
        "pattern": "(?P<said>safe|unsafe)",
        "template": "<Unsafe>{said}</Unsafe>",
        "mapping": {"said": {"safe": "No", "unsafe": "Yes"}},
    }
    files = {
        "tasklists/rows/info.json": {**info, "task_type_fields": {"labels": labels}},
        "tasklists/rows/tasks.json": tasks,
        "io_adapters.yaml": {"*": {"input": {"template": "{objective}"}, "output": output}},
    }
    for name, content in files.items():
        (folder / "palace" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "palace" / name).write_text(json.dumps(content))

    def counts(_):
        metrics = json.loads((folder / "out" / "eval.jsonl").read_text())["metrics"]
        return metrics["task_type"]["per_label"]["Unsafe"]["confusion"]

    flags = ["-m", MODEL, "-u", url, "-k", "none", "-o", "out", "-c", concurrency]
    return [PALACE, "run", "rows", *flags], counts
