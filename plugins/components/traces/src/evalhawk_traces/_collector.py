"""Gathers records of any format into traces, whichever lines and files they are spread over."""

from collections.abc import Sequence
from typing import Any

from . import _langfuse, _openai, _otel
from ._conventions import read_events
from ._otel import LoggedEvent
from ._records import Faults
from ._shapes import Shape, unwrapped
from ._steps import Step

_READERS = {
    "OTLP": _otel.read_otlp,
    "Jaeger": _otel.read_jaeger,
    "spans": _otel.read_flat,
    "Langfuse download": _langfuse.read_download,
    "Langfuse traces": _langfuse.read_trace,
    "Langfuse observations": _langfuse.read_observation,
}


class TraceCollector:
    def __init__(self, faults: Faults, wanted: Sequence[str]) -> None:
        self.faults = faults
        self.formats: set[str] = set()
        self.requests: dict[str, Step] = {}  # Batch lines, by custom_id
        self.results: dict[str, Step] = {}
        self._wanted = wanted
        self._result_places: dict[str, str] = {}
        self._traces: dict[str, dict[str, Step]] = {}
        self._logs: dict[tuple[str, str], list[LoggedEvent]] = {}
        self._calls = 0

    def add(self, value: Any, place: str) -> None:
        for shape, record in unwrapped(value):
            if shape:
                self.add_record(shape, record, place)
            elif not (isinstance(record, dict) and (not record or "resourceMetrics" in record)):
                self.faults.add(place, "not an OpenTelemetry, Langfuse or OpenAI record")

    def add_record(self, shape: Shape, record: dict[str, Any], place: str) -> None:
        self.formats.add(shape)
        try:
            if shape == "OpenAI calls":
                self._add_call(record)
            elif shape in ("OpenAI Batch input", "OpenAI Batch output"):
                self._add_batch_line(record, place, is_result=shape == "OpenAI Batch output")
            else:
                for item in list(_READERS[shape](record, self._wanted)):  # all of it, or none
                    if isinstance(item, LoggedEvent):
                        self._logs.setdefault((item.trace, item.span), []).append(item)
                    else:  # exporters retry, so a span may come twice
                        self._traces.setdefault(item.trace, {})[item.id] = item
        except ValueError as error:
            self.faults.add(place, str(error))

    def _add_call(self, record: dict[str, Any]) -> None:
        self._calls += 1
        step = _openai.read_logged_call(record, f"call-{self._calls}", self._wanted)
        while step.trace in self._traces:  # some servers give every completion the same id
            step.trace = step.id = f"{step.id}-{self._calls}"
        self._traces[step.trace] = {step.id: step}

    def _add_batch_line(self, record: dict[str, Any], place: str, *, is_result: bool) -> None:
        step = _openai.read_batch_line(record, self._wanted)
        lines = self.results if is_result else self.requests
        if earlier := lines.get(step.id):
            if not (earlier.error or step.error):
                raise ValueError(f"custom_id {step.id!r} is used twice; read one batch at a time")
            if step.error:
                return  # the result of a retry stands
        lines[step.id] = step
        if is_result:
            self._result_places[step.id] = place

    def finish(self) -> list[list[Step]]:
        """Join what belongs together, report the faults, and return each trace's steps."""
        for name in self.results:
            if name not in self.requests:
                cause = f"the Batch input has no request with custom_id {name!r}"
                self.faults.add(self._result_places[name], cause)
        for name, request in self.requests.items():
            result = self.results.get(name)
            self._traces[name] = {name: _openai.join(request, result) if result else request}
        for (trace, span), logs in self._logs.items():
            self._attach(self._traces.setdefault(trace, {}), trace, span, logs)
        self.faults.conclude()
        return [list(steps.values()) for steps in self._traces.values()]

    @staticmethod
    def _attach(steps: dict[str, Step], trace: str, span: str, logs: list[LoggedEvent]) -> None:
        logs.sort(key=lambda log: log.time)
        alone = Step(trace=trace, id=span, kind="model", start=logs[0].time, end=logs[-1].time)
        step = steps.setdefault(span, alone)
        read_events(step, [log.event for log in logs])
