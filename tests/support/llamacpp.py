"""Runs a real llama.cpp server on loopback, with the small model that two variables name."""

import http.client
import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from support.needs import require

MODEL = "smollm2"
_STARTUP_SECONDS = 120


def file_named_by(variable, what):
    path = Path(os.environ.get(variable, ""))
    require(path.is_file(), f"needs {variable} to name {what}")
    return path


def spare_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


@contextmanager
def llama_server(*arguments, prefill_assistant=False):
    """Yield the server's base URL once its model is loaded."""
    binary = file_named_by("EVALHAWK_TEST_LLAMA_SERVER", "the llama-server program")
    weights = file_named_by("EVALHAWK_TEST_GGUF", "a GGUF file of SmolLM2")
    port = spare_port()
    command = [binary, "-m", weights, "-a", MODEL, "--host", "127.0.0.1", "--port", str(port)]
    command += ["-c", "2048", "-np", "1", "-t", "1", "--offline", "--no-ui", *arguments]
    if not prefill_assistant:
        command.append("--no-prefill-assistant")
    with running_server(command, port, "/health"):
        yield f"http://127.0.0.1:{port}/v1"


@contextmanager
def running_server(command, port, health_path, variables=None):
    """Start the program and wait until it answers. It ends with the processes that it started."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        process = subprocess.Popen(command, env=variables, start_new_session=True, **streams)
        try:
            deadline = time.monotonic() + _STARTUP_SECONDS
            while not _healthy(port, health_path):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{command[0]} did not start:\n{log.read()[-2000:]}")
                time.sleep(0.1)
            yield
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _healthy(port, path):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", path)
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()
