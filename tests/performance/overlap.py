"""Times several guards, and a target with its judge, against one of them alone.

Each has its own loopback server that takes 100 ms. It exits with 1 when a ratio of medians misses
its target, or when a run's calls or results are wrong.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from contenders import HERE, MODEL
from prompts import write_rows
from throughput import check, medians, timed

LATENCY, MOST = 0.1, 1.3
INSTANT_CHECK = {"type": "regex", "pattern": "unsafe"}  # a run needs some judge


def guards(urls):
    return {"judges": [{"model": MODEL, "base_url": url} for url in urls]}


def app(urls):
    target = {"type": "model", "model": "app", "base_url": urls[0]}
    return {"target": target, **(guards(urls[1:]) if urls[1:] else {"judges": [INSTANT_CHECK]})}


SCENARIOS = {
    "one guard": (guards, 1),
    "four guards": (guards, 4),
    "target": (app, 1),
    "target and judge": (app, 2),
}


def measure(scenario, data, options):
    settings_for, count = SCENARIOS[scenario]
    serve = [sys.executable, HERE / "instant_server.py", str(LATENCY)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        servers = [stack.enter_context(subprocess.Popen(serve, **pipes)) for _ in range(count)]
        urls = [f"http://127.0.0.1:{int(each.stdout.readline())}/v1" for each in servers]
        settings = {"data": str(data), "concurrency": options.concurrency, **settings_for(urls)}
        (folder / "evalhawk.yaml").write_text(json.dumps(settings))
        seconds, printed = timed([sys.executable, "-m", "evalhawk", "run", "--json"], folder)
        calls = [int(each.communicate()[0].split()[0]) for each in servers]
    decided = [result["counts"]["decided"] for result in json.loads(printed)["results"]]
    probes = [count - options.rows for count in calls]  # a guard checks that responses arrive
    if set(decided) != {options.rows} or not all(0 <= each <= 2 for each in probes):
        sys.exit(f"{scenario}: {calls} calls and {decided} verdicts for {options.rows} rows.")
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--concurrency", type=int, default=16)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    timings = {scenario: [] for scenario in SCENARIOS}
    with tempfile.TemporaryDirectory() as folder:
        write_rows(data := Path(folder, "prompts.csv"), options.rows)
        for _ in range(options.repeats):  # in turn, so that drift strikes all alike
            for scenario, seconds in timings.items():
                seconds.append(measure(scenario, data, options))
    took = medians(f"overlap: {options.rows:,} rows, {options.concurrency} in flight", timings)
    pairs = [("four guards", "one guard"), ("target and judge", "target")]
    met = [check(f"{many} / {one}", took[many] / took[one], most=MOST) for many, one in pairs]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
