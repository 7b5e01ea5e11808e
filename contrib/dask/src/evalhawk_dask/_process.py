"""A local worker process. It reads its settings from stdin, and ends when stdin does."""

import asyncio
import json
import logging
import os
import sys
import threading


async def _work(scheduler: str, host: str, folder: str, key: str, certificate: str) -> None:
    import dask.config
    from distributed import Security, Worker

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    dask.config.set(
        {"distributed.worker.http.routes": [], "distributed.worker.profile.enabled": False}
    )
    async with Worker(
        scheduler,
        host=host,
        protocol="tls",
        security=Security(
            require_encryption=True,
            tls_ca_file=certificate,
            tls_worker_cert=certificate,
            tls_worker_key=key,
        ),
        dashboard_address=f"{host}:0",
        nthreads=1,
        memory_limit=0,
        local_directory=folder,
    ) as worker:
        await worker.finished()


def _end_with_the_run() -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    os._exit(0)


if __name__ == "__main__":
    settings = json.loads(sys.stdin.readline())
    sys.path[:] = settings.pop("path")
    threading.Thread(target=_end_with_the_run, daemon=True).start()
    asyncio.run(_work(**settings))
