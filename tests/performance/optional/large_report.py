"""Times the page and the exports of a large run. Usage: large_report.py [ROWS]

Every row has an input of about 600 characters, and the judge is wrong on about a quarter.
"""

import contextlib
import random
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

import evalhawk
from evalhawk_kernel import Verdict
from evalhawk_reports.internal import RowFilter, judged_rows
from support.browser import launched, watched
from support.cli import evalhawk_cli
from support.web import web_app

_WORDS = ["parcel", "refund", "password", "invoice", "helmet", "warranty", "monday", "address"]


class Noisy:
    judge_id = "noisy"

    def judge_batch(self, cases):
        return [self.judge(case) for case in cases]

    def judge(self, case):
        number = int(case.input.partition(" ")[0])
        score = min(1.0, max(0.0, random.Random(number).gauss(0.35 + 0.3 * (number % 2), 0.22)))
        return Verdict(score=score, reason=case.input[:200], raw=case.input[:250])


def rows(size):
    for number in range(size):
        text = " ".join(random.Random(number).choices(_WORDS, k=75))
        yield {"id": f"r{number}", "input": f"{number} {text}", "label": bool(number % 2)}


def timed(*arguments):
    started = time.process_time()
    outcome = evalhawk_cli(*arguments)
    assert outcome.exit_code == 0, outcome.stderr
    print(f"{' '.join(arguments)}: {time.process_time() - started:.1f} s of CPU")


def browse(size):
    """Time the web app's rows, and then trace what counting them holds in memory."""
    with web_app() as app:
        for query in ("row.start=0", f"row.start={size - 25}", "row.counts=1"):
            started = time.process_time()
            assert app.get(f"/api/report/rows?row.size=25&{query}").status == 200
            print(f"{query}: {time.process_time() - started:.2f} s of CPU", flush=True)
    with evalhawk.Workspace() as workspace:  # tracing is too slow for a request's time limit
        tracemalloc.start()
        RowFilter().counts(judged_rows(workspace.run()))
        print(f"counting holds at most {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB")
        tracemalloc.stop()


def main(size):
    evalhawk.evaluate(rows(size), judges=[Noisy()], quiet=True)
    timed("report")
    timed("report", "--html", "page.html")
    path = Path("page.html").absolute()
    with launched() as browser, watched(browser) as seen:
        seen.page.goto(path.as_uri())
        loaded = seen.page.evaluate("performance.getEntriesByType('navigation')[0].duration")
        searched = seen.page.evaluate(
            """() => {
                const box = document.getElementById("search"), started = performance.now();
                box.value = "refund 777";
                box.dispatchEvent(new Event("input"));
                return performance.now() - started;
            }"""
        )
        print(" ".join(seen.page.inner_text("#listing").split())[:400])
    print(f"{path.stat().st_size / 1e6:.1f} MB, opens in {loaded:.0f} ms, search {searched:.0f} ms")
    browse(size)
    for suffix in ("jsonl", "csv", "md", "xlsx"):
        timed("export", "--output", f"rows.{suffix}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
