"""Several guards, and a target with its judge, against one alone. Each server takes 100 ms."""

import json
from contextlib import ExitStack
from functools import partial

from contenders import MODEL
from measuring import EVALHAWK, Server, expect, new_folder, timed
from prompts import write_rows

LATENCY, IN_FLIGHT, MOST_PROBES = 0.1, 16, 2  # a guard checks that responses reach its model
INSTANT_CHECK = {"type": "regex", "pattern": "unsafe"}  # a run needs some judge


def guards(urls):
    return {"judges": [{"model": MODEL, "base_url": url} for url in urls]}


def app(urls):
    target = {"type": "model", "model": "app", "base_url": urls[0]}
    return {"target": target, **(guards(urls[1:]) if urls[1:] else {"judges": [INSTANT_CHECK]})}


def judge(data, rows, settings_for, count):
    with new_folder() as folder, ExitStack() as stack:
        servers = [stack.enter_context(Server(LATENCY)) for _ in range(count)]
        settings = settings_for([each.url for each in servers])
        text = json.dumps({"data": str(data), "concurrency": IN_FLIGHT, **settings})
        (folder / "evalhawk.yaml").write_text(text)
        process = timed([EVALHAWK, "run", "--json"], folder)
    decided = [result["counts"]["decided"] for result in json.loads(process.printed)["results"]]
    expect("numbers of verdicts", decided, [rows] * len(settings["judges"]))
    odd = [each.calls for each in servers if not rows <= each.calls <= rows + MOST_PROBES]
    expect(f"numbers of calls for {rows} rows", odd, [])
    return process


def run(benchmark):
    with new_folder() as folder:
        write_rows(data := folder / "rows.csv", rows := benchmark.size(640))
        benchmark.measure(
            {
                "one guard": partial(judge, data, rows, guards, 1),
                "four guards": partial(judge, data, rows, guards, 4),
                "target": partial(judge, data, rows, app, 1),
                "target and judge": partial(judge, data, rows, app, 2),
            }
        )
    benchmark.ratio("four guards", "one guard", at_most=1.3)
    benchmark.ratio("target and judge", "target", at_most=1.3)
