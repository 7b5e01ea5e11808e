"""The demo and init commands."""
