"""Follows a metric over runs, or over the days of one run."""
