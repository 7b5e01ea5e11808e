"""A cluster on this machine, bound to loopback and closed to its other users.

Dask's `LocalCluster` would run the user's script again in every worker, and lets Ctrl-C kill the
workers before the calls in flight are saved.
"""

import json
import logging
import os
import subprocess
import sys
import tempfile
from contextlib import AsyncExitStack, suppress

import dask.config
from dask.system import CPU_COUNT
from distributed import Scheduler, Security

_HOST = "127.0.0.1"  # given none, Dask opens a socket toward a public host to find its own address
_STDERR = 2


class LocalWorkers:
    def __init__(self, size: int | None) -> None:
        self.size: int = size or CPU_COUNT
        # Dask runs whatever it is sent, so only holders of this run's own key may connect.
        self.security: Security = Security.temporary()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._settings = b""

    async def start(self, stack: AsyncExitStack) -> str:
        """Return the scheduler's address. Closing `stack` stops everything."""
        logger = logging.getLogger("distributed")
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        folder = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="evalhawk-dask-", ignore_cleanup_errors=True)
        )
        with dask.config.set({"distributed.scheduler.http.routes": []}):
            scheduler = Scheduler(
                host=_HOST,
                port=0,
                protocol="tls",
                security=self.security,
                dashboard=False,
                dashboard_address=f"{_HOST}:0",
            )
        await stack.enter_async_context(scheduler)
        stack.callback(self._stop)
        settings = {"scheduler": scheduler.address, "host": _HOST, "folder": folder}
        settings |= {"key": self.security.tls_worker_key, "certificate": self.security.tls_ca_file}
        self._settings = json.dumps({**settings, "path": sys.path}, default=str).encode() + b"\n"
        self.replenish()
        return scheduler.address

    def replenish(self) -> None:
        """Start a process in place of each that has died."""
        for process in [each for each in self._processes if each.poll() is not None]:
            self._processes.remove(process)
            _end(process)
        threads = str(max(1, CPU_COUNT // self.size))  # or each model would claim every core
        while len(self._processes) < self.size:
            process = subprocess.Popen(
                # -P keeps a user's json.py from replacing the standard one.
                [sys.executable, "-P", "-u", "-m", "evalhawk_dask._process"],
                stdin=subprocess.PIPE,
                stdout=_STDERR,  # what a judge prints must not mix with the results
                bufsize=0,
                env={"OMP_NUM_THREADS": threads, **os.environ},
                start_new_session=True,
            )
            self._processes.append(process)
            with suppress(OSError):
                assert process.stdin is not None
                process.stdin.write(self._settings)

    def _stop(self) -> None:
        while self._processes:
            _end(self._processes.pop())


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.communicate()
