"""Shows notices and progress on stderr: a live bar in a terminal, an occasional line in a log."""

import sys
import time
from typing import TYPE_CHECKING

from evalhawk_kernel import Notice, Progress
from evalhawk_sdk import inert
from evalhawk_sdk.internal.messages.numbers import dollars

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LINES = 10


class _Display:
    def __init__(self) -> None:
        self._bar: rich.progress.Progress | None = None
        self._started: float | None = None
        self._last_line = 0.0

    def show(self, event: Notice | Progress) -> None:
        if isinstance(event, Notice):
            self._print(f"Warning: {event.message}" if event.warning else event.message)
            return
        now = time.monotonic()
        if self._started is None:
            self._started = self._last_line = now
        status = _status(event, now - self._started)
        if event.finished:
            if self._bar is not None:
                self._bar.stop()
            self._bar = self._started = None
        elif sys.stderr.isatty():
            self._draw(event, status)
            return
        if event.finished or now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            self._print(f"{event.task}: {status}")

    def _print(self, text: str) -> None:
        if self._bar is None:
            print(inert(text), file=sys.stderr, flush=True)
        else:
            self._bar.console.print(inert(text), markup=False, highlight=False, emoji=False)

    def _draw(self, event: Progress, status: str) -> None:
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, TextColumn
            from rich.progress import Progress as Bar

            self._bar = Bar(
                TextColumn("{task.description}", markup=False),
                BarColumn(bar_width=20),
                TextColumn("{task.fields[status]}", markup=False),
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task(inert(event.task)[:30], total=event.total, status=status)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=event.done, status=status, refresh=True)


def _status(event: Progress, seconds: float) -> str:
    parts = [f"{event.done:,}/{event.total:,}"]
    judged = event.done - event.reused  # reused rows take no time, so they would inflate the rate
    if judged and seconds:
        parts.append(f"{judged / seconds:,.{0 if judged > 10 * seconds else 1}f}/s")
        if not event.finished:
            parts.append(f"{_duration((event.total - event.done) * seconds / judged)} left")
    tallies = {"reused": event.reused, "error(s)": event.errors, "retries": event.retries}
    parts += [f"{count:,} {word}" for word, count in tallies.items() if count]
    if event.cost:
        parts.append(dollars(event.cost))
    return ", ".join(parts)


def _duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


display = _Display()
