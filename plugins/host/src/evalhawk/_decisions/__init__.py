"""Decision files: a judge, its threshold, and what to expect of it in production."""
