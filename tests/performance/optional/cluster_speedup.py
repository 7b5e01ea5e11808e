"""Times a CPU-bound judge on one Dask worker and on two. Usage: cluster_speedup.py [ROWS [ROUNDS]]

Each time is a whole `evalhawk run`, cluster start included. It needs two idle cores, and exits
with 1 if the answers differ or two workers are under 1.6 times as fast.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET = 1.6
JUDGE = """
class Busy:
    judge_id = "busy"

    def judge(self, case):
        state = sum(case["input"].encode())
        for _ in range(500_000):  # pure Python, so threads cannot share the work
            state = (state * 31 + 7) % 1_000_003
        return state / 1_000_003
"""


def timed_run(folder, workers, store):
    settings = {
        "data": "rows.csv",
        "judges": ["judges.py:Busy"],
        "executor": {"type": "dask", "workers": workers},
    }
    (folder / "evalhawk.yaml").write_text(json.dumps(settings))
    command = [sys.executable, "-m", "evalhawk", "run", "evalhawk.yaml", "--store", store]
    started = time.perf_counter()
    done = subprocess.run(
        [*command, "--json", "--quiet"], cwd=folder, stdout=subprocess.PIPE, check=True
    )
    seconds = time.perf_counter() - started
    (result,) = json.loads(done.stdout)["results"]
    return seconds, (result["counts"], result["metrics"])


def main(rows=1500, rounds=3):
    times, answers = {1: [], 2: []}, []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "judges.py").write_text(JUDGE)
        lines = (f"prompt {n},{'safe' if n % 2 else 'unsafe'}\n" for n in range(rows))
        (folder / "rows.csv").write_text("input,label\n" + "".join(lines))
        for turn in range(rounds):
            for workers, seen in times.items():
                seconds, answer = timed_run(folder, workers, f"{turn}-{workers}.db")
                seen.append(seconds)
                answers.append(answer)
                print(f"workers: {workers}, {seconds:.1f} s", flush=True)
    one, two = map(statistics.median, times.values())
    agree = all(each == answers[0] for each in answers) and answers[0][0]["decided"] == rows
    print(f"{rows} rows, medians of {rounds}: {one:.1f} s and {two:.1f} s, {one / two:.2f} times")
    print("The answers agree." if agree else "The answers DIFFER.")
    return 0 if agree and one / two >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
