"""Shows notices and progress on stderr: a live bar in a terminal, an occasional line in a log."""

import sys
import time
from typing import TYPE_CHECKING

from evalhawk_kernel import Notice, Progress
from evalhawk_sdk import inert
from evalhawk_sdk.internal.messages.numbers import dollars, throughput

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LINES = 10


class _Display:
    """Each task that is under way has its own bar, or its own lines."""

    def __init__(self) -> None:
        self._bar: rich.progress.Progress | None = None
        self._rows: dict[str, rich.progress.TaskID] = {}
        self._started: dict[str, float] = {}
        self._last_lines: dict[str, float] = {}

    def show(self, event: Notice | Progress) -> None:
        if isinstance(event, Notice):
            self._print(f"Warning: {event.message}" if event.warning else event.message)
            return
        now, task = time.monotonic(), event.task
        status = _status(event, now - self._started.setdefault(task, now))
        if event.finished:
            self._forget(task)
            self._print(f"{task}: {status}")
        elif sys.stderr.isatty():
            self._draw(event, status)
        elif now - self._last_lines.setdefault(task, now) >= _SECONDS_BETWEEN_LINES:
            self._last_lines[task] = now
            self._print(f"{task}: {status}")

    def _forget(self, task: str) -> None:
        del self._started[task]
        self._last_lines.pop(task, None)
        if self._bar is not None and task in self._rows:
            self._bar.remove_task(self._rows.pop(task))
            if not self._rows:
                self._bar.stop()
                self._bar = None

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
            self._bar.start()
        if (task := event.task) not in self._rows:
            self._rows[task] = self._bar.add_task(
                inert(task)[:40], total=event.total, status=status
            )
        is_last = task == next(reversed(self._rows))  # all report at once, so one redraw serves
        self._bar.update(self._rows[task], completed=event.done, status=status, refresh=is_last)


def _status(event: Progress, seconds: float) -> str:
    parts = [f"{event.done:,}/{event.total:,}"]
    judged = event.done - event.reused  # reused rows take no time, so they would inflate the rate
    if judged and seconds:
        parts.append(f"{throughput(judged / seconds)}/s")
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
