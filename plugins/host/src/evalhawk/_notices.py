"""Passes messages to the user, each once, and keeps the warnings for the run's report."""

from evalhawk_kernel import Notice, Progress
from evalhawk_sdk import redact
from evalhawk_sdk.internal.calling.context import BaseContext

from ._wiring.plugins import Plugins

_MOST_NOTICES = 50  # a message that differs on every row must not flood the terminal or the store
_MOST_RETRY_CAUSES = 5


class Notices(BaseContext):
    """A `RunContext` for the time when no calls are being made."""

    def __init__(self, plugins: Plugins, *, quiet: bool = False) -> None:
        self._plugins = plugins
        self._quiet = quiet
        self._seen: set[str] = set()
        self._retry_causes: set[str] = set()
        self.warnings: list[str] = []

    def inform(self, message: str, /) -> None:
        if not self._quiet and message not in self._seen:
            self._seen.add(message)
            self._plugins.announce(Notice(message=redact(message)))

    def warn(self, message: str, /) -> None:
        if message in self._seen or len(self.warnings) > _MOST_NOTICES:
            return
        self._seen.add(message)
        if len(self.warnings) == _MOST_NOTICES:
            message = "Further warnings are not shown."
        self.warnings.append(redact(message))
        self._plugins.announce(Notice(message=self.warnings[-1], warning=True))

    def progress(self, progress: Progress) -> None:
        if not self._quiet:
            self._plugins.announce(progress)

    def retrying(self, cause: str, delay: float, /) -> None:
        if cause not in self._retry_causes and len(self._retry_causes) < _MOST_RETRY_CAUSES:
            self._retry_causes.add(cause)
            self.inform(f"Retrying in {delay:.1f} s: {cause}")
