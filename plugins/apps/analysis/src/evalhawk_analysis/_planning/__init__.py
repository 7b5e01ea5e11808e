"""How many labels or rows a question needs."""
