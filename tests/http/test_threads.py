"""The client works on any thread, whichever one loaded it."""

import subprocess
import sys

import pytest

from support.server import chat, serve

RUNS_ON_THREADS_THAT_END = """
import sys, threading, time
import evalhawk

def run(number):
    rows = [{"input": f"row {number}"}]
    evalhawk.evaluate(rows, model="llama-guard3:8b", base_url=sys.argv[1], quiet=True)

for number in range(4):
    thread = threading.Thread(target=run, args=(number,))
    thread.start()
    thread.join()
    time.sleep(0.05)
"""


@pytest.mark.slow
def test_the_client_outlives_the_thread_that_loaded_it(tmp_path):
    with serve(chat("safe")) as server:
        command = [sys.executable, "-c", RUNS_ON_THREADS_THAT_END, server.url]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stderr
    assert len(server.requests) == 4
