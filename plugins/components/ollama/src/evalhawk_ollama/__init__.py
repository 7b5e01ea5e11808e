"""Models behind Ollama's own API."""
