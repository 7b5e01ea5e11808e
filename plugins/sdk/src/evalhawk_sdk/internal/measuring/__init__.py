"""Applies metrics to observations: measuring, slicing and comparing."""
