"""Whether a change helped: two results, paired row by row."""
