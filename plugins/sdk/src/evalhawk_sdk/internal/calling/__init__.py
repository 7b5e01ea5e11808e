"""How judges, targets and models are checked and called."""
