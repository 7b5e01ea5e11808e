"""Runs the benchmarks, stores their results in results/, and rewrites their tables in the manual.

It exits with 1 when a figure misses its target. docs/evidence.md describes each benchmark.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
from datetime import UTC, datetime

import overlap
import readers
import scale
import throughput
from measuring import HERE, LONG, Benchmark

EVIDENCE = HERE.parents[1] / "docs" / "evidence.md"
USUAL = {
    "throughput": throughput.instant_replies,
    "help": throughput.start_up,
    "overlap": overlap.run,
    "scale": scale.run,
    "conversations": readers.conversations,
    "json": readers.large_json,
}
ALL = {**USUAL, "latency": throughput.slow_replies}


def tables(benchmark):
    lines = ["| Scenario | Median | Range | Runs | Peak memory |", "|---|---|---|---|---|"]
    for name, runs in benchmark.runs.items():
        seconds = sorted(run.seconds for run in runs)
        times = f"{benchmark.seconds(name):.2f} s | {seconds[0]:.2f} to {seconds[-1]:.2f}"
        lines.append(f"| {name} | {times} | {len(runs)} | {benchmark.megabytes(name):.0f} MB |")
    if benchmark.figures:
        lines += ["", "| Figure | Measured | Target |", "|---|---|---|"]
    for name, figure in benchmark.figures.items():
        bounds = [f"{k.replace('_', ' ')} {v:g}" for k, v in figure.items() if k.startswith("at_")]
        target = " ".join(bounds) + ("" if figure["met"] else ", **missed**")
        lines.append(f"| {name} | {round(figure['value'], 2):g} | {target} |")
    return "\n".join(lines)


def conditions():
    git = ["git", "-C", HERE, "rev-parse", "--short", "HEAD"]
    return {
        "date": datetime.now(UTC).date().isoformat(),
        "commit": subprocess.run(git, capture_output=True, text=True).stdout.strip(),
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "load_before": round(os.getloadavg()[0], 2),
    }


def store(name, benchmark, before):
    kept = ("seconds", "cpu_seconds", "megabytes")
    runs = {
        scenario: {field: [round(getattr(run, field), 3) for run in each] for field in kept}
        for scenario, each in benchmark.runs.items()
    }
    result = {**before, "figures": benchmark.figures, "runs": runs}
    (HERE / "results").mkdir(exist_ok=True)
    (HERE / "results" / f"{name}.json").write_text(json.dumps(result, indent=1) + "\n")
    start, end = f"<!-- results of {name} -->", "<!-- end -->"
    above, below = EVIDENCE.read_text().split(start)
    EVIDENCE.write_text(f"{above}{start}\n\n{tables(benchmark)}\n\n{below[below.index(end) :]}")


def main():
    parser = argparse.ArgumentParser(prog="python tests/performance", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(ALL)}; default: all but latency")
    parser.add_argument("--repeats", type=int, help="instead of each benchmark's own number")
    parser.add_argument("--repeat-long", action="store_true", help=f"repeat runs over {LONG} s too")
    parser.add_argument(
        "--fraction", type=float, default=1, help="of the rows, for a trial that stores nothing"
    )
    options = vars(parser.parse_args())
    names = options.pop("names") or list(USUAL)
    if unknown := set(names) - ALL.keys():
        parser.error(f"there is no benchmark '{min(unknown)}'")
    met = []
    for name in names:
        benchmark, before = Benchmark(**options), conditions()
        ALL[name](benchmark)
        print(f"\n{name}\n\n{tables(benchmark)}\n", flush=True)
        if options["fraction"] == 1:
            store(name, benchmark, before)
        met += [figure["met"] for figure in benchmark.figures.values()]
    return int(not all(met))


sys.exit(main())
