"""Llama Guard 1 to 4 as evalhawk judges."""
