"""Blind labelling of rows drawn at random."""
