"""Times whole processes, and keeps what one benchmark measured."""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
EVALHAWK = Path(sys.executable).with_name("evalhawk")
LONGEST_RUN = 1800
LONG = 30  # seconds. A run of this length evens out its own noise


class Process(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    exit_code: int
    printed: str
    errors: str


def timed(command, folder, *, exit_codes=(0,), variables=None, **options):
    """Run a command in a folder, where it finds no user's settings or keys."""
    environment = {
        **dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"), str(folder)),
        "PATH": os.environ["PATH"],
        "HF_HUB_OFFLINE": "1",
        **(variables or {}),
    }
    with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as errors:
        streams = {"stdin": subprocess.DEVNULL, "stdout": printed, "stderr": errors}
        started = time.perf_counter()
        with subprocess.Popen(
            list(map(str, command)), cwd=folder, env=environment, **streams, **options
        ) as child:
            watchdog = threading.Timer(LONGEST_RUN, child.kill)
            watchdog.daemon = True
            watchdog.start()
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - started
            watchdog.cancel()
        printed.seek(0)
        errors.seek(0)
        cpu, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
        code = os.waitstatus_to_exitcode(status)
        process = Process(seconds, cpu, megabytes, code, printed.read(), errors.read())
    if code not in exit_codes:
        sys.exit(f"{command} exited with {code}:\n{process.errors[-2000:]}")
    return process


def expect(what, found, expected):
    """A wrong answer ends the benchmarks, since its time would mean nothing."""
    if found != expected:
        sys.exit(f"Wrong {what}: {found}, and not {expected}.")


@contextmanager
def new_folder():
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


class Server:
    """An `instant_server` on loopback. After the `with` block, `calls` is what it answered."""

    def __init__(self, *delays):
        self._command = [sys.executable, HERE / "instant_server.py", *map(str, delays)]

    def __enter__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen(self._command, text=True, **pipes)
        self.url = f"http://127.0.0.1:{int(self._process.stdout.readline())}/v1"
        return self

    def __exit__(self, *_):
        self.calls = int(self._process.communicate()[0])


class Benchmark:
    """The runs of one benchmark, by scenario, and the figures that come of them."""

    def __init__(self, *, fraction, repeats, repeat_long):
        self._fraction, self._repeats, self._repeat_long = fraction, repeats, repeat_long
        self.runs, self.figures = {}, {}

    def size(self, full):
        return max(10, round(full * self._fraction / 10) * 10)

    def measure(self, scenarios, *, repeats=3):
        """Repeat functions that each return a `Process`, in turn so that drift strikes all."""
        for _ in range(self._repeats or repeats):
            for name, scenario in scenarios.items():
                earlier = self.runs.get(name)
                if self._repeat_long or not (earlier and earlier[0].seconds > LONG):
                    self.add(name, scenario())

    def add(self, name, process):
        self.runs.setdefault(name, []).append(process._replace(printed="", errors=""))
        print(f"  {name}: {process.seconds:.2f} s", file=sys.stderr, flush=True)

    def seconds(self, name):
        return statistics.median(run.seconds for run in self.runs[name])

    def megabytes(self, name):
        return max(run.megabytes for run in self.runs[name])

    def figure(self, name, value, *, at_most=None, at_least=None):
        target = {"at_most": at_most, "at_least": at_least}
        is_met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
        stated = {key: bound for key, bound in target.items() if bound is not None}
        self.figures[name] = {"value": round(value, 3), **stated, "met": is_met}

    def ratio(self, name, other, **target):
        self.figure(f"{name} / {other}", self.seconds(name) / self.seconds(other), **target)

    def peak(self, name, *, at_most):
        self.figure(f"{name}, peak MB", self.megabytes(name), at_most=at_most)
