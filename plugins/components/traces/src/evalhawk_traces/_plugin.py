"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl


@hookimpl
def evalhawk_components() -> list[Component]:
    return [
        Component(
            kind="source",
            name="traces",
            summary="OpenTelemetry, Langfuse and OpenAI traces, in a file or a folder",
            factory="evalhawk_traces._file_source:TraceFiles",
            locations=("*",),  # a folder may have any name
            probe="evalhawk_traces._probe:holds_traces",
        ),
        Component(
            kind="source",
            name="langfuse",
            summary="Traces from a Langfuse server's API",
            factory="evalhawk_traces._api_source:LangfuseApi",
            locations=("langfuse:*",),
        ),
    ]
