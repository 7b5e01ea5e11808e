"""Reads OpenTelemetry, Langfuse and OpenAI traces as examples."""
