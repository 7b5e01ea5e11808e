"""How a case is put to a model, and how its reply is read."""
