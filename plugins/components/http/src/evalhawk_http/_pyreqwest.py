"""Imports pyreqwest on a thread that outlives its use.

Once the thread that first imported it has ended, using it on another thread is a segmentation
fault. Runs in a notebook, in the web app and on Dask workers all start on threads that end.
"""

import contextlib
import importlib
import threading


def _import_and_stay(imported: threading.Event) -> None:
    with contextlib.suppress(Exception):  # the import statements below raise it again
        importlib.import_module("pyreqwest.client")
    imported.set()
    threading.Event().wait()


if threading.current_thread() is not threading.main_thread():
    _imported = threading.Event()
    threading.Thread(
        target=_import_and_stay, args=(_imported,), name="evalhawk-pyreqwest", daemon=True
    ).start()
    _imported.wait()

from pyreqwest.client import Client, ClientBuilder  # noqa: E402
from pyreqwest.exceptions import BuilderError, PyreqwestError, RequestTimeoutError  # noqa: E402

__all__ = ["BuilderError", "Client", "ClientBuilder", "PyreqwestError", "RequestTimeoutError"]
