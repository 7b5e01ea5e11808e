"""The judge that finds personal data, and its detectors."""
