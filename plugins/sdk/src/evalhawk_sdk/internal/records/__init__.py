"""How rows, answers and replies are read, keyed and stored."""
