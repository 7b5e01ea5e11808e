"""Times labelling in the web app on a large run."""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

import evalhawk
from support.web import web_app

ROWS = 100_000


class Parity:
    judge_id = "parity"

    async def judge(self, case):
        return case["input"][-1] in "02468"


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    value = work()
    return value, time.perf_counter() - wall, time.process_time() - cpu


def main():
    rows = ({"input": f"{'some words ' * 20}{n}"} for n in range(ROWS))
    evalhawk.evaluate(rows, [Parity()], name="large", quiet=True)
    with web_app() as app:
        sitting, *start = timed(lambda: app.sit("large"))
        answers = [timed(lambda: sitting.answer("pass"))[1:] for _ in range(50)]
        _, *update = timed(lambda: sitting.progress)
    answer = [statistics.median(column) for column in zip(*answers, strict=True)]
    for name, (wall, cpu) in {"start": start, "answer": answer, "update the rate": update}.items():
        print(f"{name}: {wall * 1000:,.0f} ms ({cpu * 1000:,.0f} ms of CPU) on {ROWS:,} rows")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EVALHAWK_STORE"] = str(Path(folder, "large.db"))
        main()
