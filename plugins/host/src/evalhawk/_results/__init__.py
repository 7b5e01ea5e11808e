"""Reads stored runs back as rows and summaries."""
